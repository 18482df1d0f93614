"""ROS messages to frames and back, for the bag reader and the nodes alike."""
