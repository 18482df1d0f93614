"""The working grid that all stages share: colour, points and normals at about 320x240."""
