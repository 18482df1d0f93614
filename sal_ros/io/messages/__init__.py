"""Converts ROS messages to frames and back, for both the bag reader and the nodes."""
