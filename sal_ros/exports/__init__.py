"""Writes a result in the formats of other programs."""
