"""Offline runs, scores and the report."""
