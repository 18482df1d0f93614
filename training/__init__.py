"""Fits the models in `sal_ros/models`. Run `make models`."""
