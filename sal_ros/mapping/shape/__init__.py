"""Builds each object's cloud and box, and tells what rests on what."""
