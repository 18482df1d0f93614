"""Sends a recording's frames on: on topics as a camera would, or whole in service requests."""
