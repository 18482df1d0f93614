"""Proposes sets of patches that may be objects."""
