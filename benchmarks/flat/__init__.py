"""A walk of 60 m through a simulated flat, which tests whether the map closes a long loop."""
