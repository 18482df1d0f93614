"""From each frame's objects to one candidate per physical object."""
