"""Simulated missions, in which the ordinary troubles of a robot's life come in random order."""
