"""Choosing the frames of fast video that are detected, and propagating masks to the others."""
