"""Writes and reads the result folder, and decides which of its files may be replaced."""
