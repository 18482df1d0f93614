"""Reading recordings, messages and settings, and writing results."""
