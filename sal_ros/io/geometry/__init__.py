"""Reads depth units, intrinsics and poses, and checks them against the images."""
