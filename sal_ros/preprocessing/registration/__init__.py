"""Detects a misalignment of depth and colour from their edges, and corrects it."""
