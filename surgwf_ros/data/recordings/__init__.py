"""Bags, videos and frame folders as streams of frames."""
