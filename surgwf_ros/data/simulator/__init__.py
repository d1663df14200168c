"""A seeded cartoon of a liver resection. Scores on it say nothing about surgery."""
