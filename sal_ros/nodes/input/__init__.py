"""Turns a camera's topics into frames."""
