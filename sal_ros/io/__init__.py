"""Reads recordings, messages and settings, and writes results."""
