"""Cuts a frame into a graph of patches, and groups those by colour and surface."""
