"""Bundles, back ends and the frame-to-state pipeline."""
