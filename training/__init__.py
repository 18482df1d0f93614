"""Fits the models in `sal_ros/proposals/models`. Run `make models`."""
