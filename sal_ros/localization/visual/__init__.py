"""Locates a camera that has no depth: features, bundle adjustment and place recognition."""
