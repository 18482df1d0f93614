"""What the nodes publish and save."""
