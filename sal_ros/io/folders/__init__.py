"""Datasets that keep a file per image. A module per layout."""
