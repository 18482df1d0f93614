"""Registers depth to colour, reduces a frame to the grid, and traces masks back to pixels."""
