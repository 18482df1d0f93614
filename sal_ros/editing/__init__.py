"""Corrects a finished result: from Python, for `sal-ros edit`, and through the review server."""
