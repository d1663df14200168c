"""Recordings, labels, data sets and the simulated surgery."""
