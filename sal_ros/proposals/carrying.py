"""Between two detections in fast video, a frame gets the last one's proposals by optical flow."""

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
    saliency: np.ndarray


def carry(found: Findings, ids: list[int], flow: Flow, frame: Frame, grid: Grid) -> Carried:
    """`flow` leads from the frame of `found`, whose detections have those `ids`."""
    count = found.members.shape[1]
    patches = flow.carry(found.segmentation.patches, count)
    patches[grid.ignored] = count  # One more patch holds all that is new.
    areas = np.bincount(patches.ravel(), minlength=count + 1)
    members = np.pad(found.members[len(ids) :], ((0, 0), (0, 1))) & (areas > 0)

    numbers = np.arange(1, len(ids) + 1, dtype=np.int32)
    cells = flow.carry(found.outlines.cells) * ~grid.ignored
    painted = exact_outlines(cells, frame, grid).paint(numbers.tolist())
    index = SEQUENTIAL.start(CellIndex, grid, patches, areas)
    regions: list[Region | None] = [
        window and FlatRegion(Mask.cropped(painted[window] == n, window[1].start, window[0].start))
        for n, window in enumerate(find_objects(painted, len(ids)) if ids else [], 1)
    ]
    regions += [
        PatchSet(each, frame, index, None) if each.any() else None for each in members
    ]
    proposals = found.proposals_of(regions, ids, frame)
    return Carried(
        np.array([0, *ids], np.int32).take(painted), proposals, flow.carry(found.saliency)
    )
