"""Decides whether two objects of the map are one, and merges them."""
