"""Finds camera faults that show in the frames: relative depth, a freeze, or a stereo pair."""
