"""Notices depth that lies beside its colour by their edges, and moves it back."""
