"""Adds up the evidence for each object, and decides if it is confirmed, gone or moved."""
