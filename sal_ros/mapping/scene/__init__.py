"""The scene around the objects: level surfaces, mirrors, and what moves with the camera."""
