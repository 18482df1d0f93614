"""Cameras, poses, boxes, gravity, visibility and image motion, which all stages share."""
