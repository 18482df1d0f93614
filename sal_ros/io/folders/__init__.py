"""Recordings that keep a file per image."""
