"""Computes saliency maps, which say how much each place in an image stands out."""

from sal_ros.saliency.methods import METHODS, compute

__all__ = ["METHODS", "compute"]
