"""Simulated missions, in which everyday disturbances happen to a robot in random order."""
