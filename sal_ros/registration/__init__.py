"""Depth that lies beside its colour: noticing it from the edges of the two, and moving it back."""
