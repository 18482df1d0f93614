"""Runs the segmentation stage: patches, their graph, colour segments, surfaces and planes."""

from typing import NamedTuple

import numpy as np

from sal_ros.detection.segmentation.color_segments import color_segments
from sal_ros.detection.segmentation.graph import Graph
from sal_ros.detection.segmentation.patch_graph import Contacts, patch_graph
from sal_ros.detection.segmentation.patches import find_patches
from sal_ros.detection.segmentation.planes import find_planes
from sal_ros.detection.segmentation.shape import describe
from sal_ros.detection.segmentation.surfaces import surface_clusters
from sal_ros.geometry.box import Planes
from sal_ros.geometry.grid import Grid


class Segmentation(NamedTuple):
    """A frame cut into patches, with their graph and their groupings by colour and by surface."""

    grid: Grid
    patches: np.ndarray  # each cell's patch
    graph: Graph  # the graph of the patches
    contacts: Contacts
    color_segments: np.ndarray  # each patch's segment
    surface_clusters: np.ndarray  # each patch's cluster
    planes: Planes  # the large planes, in the camera's frame


def segment(grid: Grid) -> Segmentation:
    """Run the whole segmentation of a grid on one thread, as the fitting of models does."""
    patches = find_patches(grid)
    return group_patches(grid, patches, *patch_graph(grid, patches))


def group_patches(
    grid: Grid, patches: np.ndarray, graph: Graph, contacts: Contacts
) -> Segmentation:
    """Group the patches into colour segments and surface clusters, and find the large planes."""
    shapes = describe(graph.regions)
    clusters = surface_clusters(graph, shapes)
    graph, planes = find_planes(graph, shapes, clusters)
    return Segmentation(grid, patches, graph, contacts, color_segments(graph), clusters, planes)
