"""What `Discovery` keeps between frames and between runs, and what it withholds from users."""
