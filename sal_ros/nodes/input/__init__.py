"""From a camera's topics to frames."""
