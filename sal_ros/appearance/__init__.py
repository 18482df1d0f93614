"""Descriptors of an object's colours and shape, and comparing them across changes of light."""
