"""Reads ROS 1 and ROS 2 bags, and writes ROS 2 bags, through `rosbags` with no ROS installed."""
