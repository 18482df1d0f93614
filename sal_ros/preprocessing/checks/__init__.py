"""Faults of a camera that show in its frames: relative depth, a freeze, a stereo pair."""
