"""Depth units, intrinsics and poses: reading them, and checking them against the images."""
