"""Handing on the frames of a recording: as a camera would, or whole, in requests."""
