"""Between two detections in fast video, a frame gets the last one's proposals by optical flow."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects

from sal_ros.detection import Mask
from sal_ros.frame import Frame
from sal_ros.grid.grid import Grid
from sal_ros.optical_flow import Flow
from sal_ros.proposals.cell_index import CellIndex
from sal_ros.proposals.detector import Findings
from sal_ros.proposals.proposal import FlatRegion, PatchSet, Proposal, Region
from sal_ros.scheduling import SEQUENTIAL
from sal_ros.segmentation.outlines import exact_outlines


class Carried(NamedTuple):
    labels: np.ndarray
    proposals: list[Proposal]
    saliency: Callable[[], np.ndarray]


def carry(found: Findings, ids: list[int], flow: Flow, frame: Frame, grid: Grid) -> Carried:
    """`flow` leads from the frame of `found`, whose detections have those `ids`."""
    cells = flow.carry(found.outlines.cells)
    cells[grid.ignored] = 0
    outlines = exact_outlines(cells, frame, grid)
    labels = outlines.paint(ids)
    regions: list[Region | None] = [
        _region(labels, id, window, grid.stride)
        for id, window in zip(ids, find_objects(cells, len(ids)) if ids else [], strict=True)
    ]
    regions += _others(found, len(ids), flow, frame, grid)
    saliency = functools.partial(flow.carry, found.saliency)
    return Carried(labels, found.proposals_of(regions, ids, frame), saliency)


def _region(
    labels: np.ndarray, id: int, cells: tuple[slice, slice] | None, stride: int
) -> FlatRegion | None:
    if not cells:
        return None
    # An outline may have moved into the next cell, and the last one takes the pixels left over.
    rows, columns = (
        slice(max(each.start - 1, 0) * stride, (each.stop + 1) * stride) for each in cells
    )
    inside = labels[rows, columns] == id
    return FlatRegion(Mask.cropped(inside, columns.start, rows.start)) if inside.any() else None


def _others(
    found: Findings, first: int, flow: Flow, frame: Frame, grid: Grid
) -> list[PatchSet | None]:
    """The proposals that are no objects, each if it is still in view."""
    if first == len(found.members):
        return []
    count = found.members.shape[1]
    patches = flow.carry(found.segmentation.patches, count)  # One more patch holds all that is new.
    patches[grid.ignored] = count
    areas = np.bincount(patches.ravel(), minlength=count + 1)
    index = SEQUENTIAL.start(CellIndex, grid, patches, areas)
    members = np.pad(found.members[first:], ((0, 0), (0, 1))) & (areas > 0)
    return [PatchSet(each, frame, index, None) if each.any() else None for each in members]
