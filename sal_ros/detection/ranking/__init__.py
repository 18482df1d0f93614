"""Measures and scores the proposals."""
