"""A seeded RGB-D simulator with true masks and poses, for the demo, the tests and training."""
