"""From pixels to a graph of a few hundred patches, and groupings of those by colour and surface."""
