"""Finds the camera's pose: odometry, keyframes, relocalisation, and faults of given poses."""
