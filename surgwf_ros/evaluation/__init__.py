"""Scores, and the commands that compute them."""
