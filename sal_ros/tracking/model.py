"""A track's cloud: grown as the camera moves, and begun anew if the object does."""

import math

import numpy as np

from sal_ros.box import transform
from sal_ros.proposals.selection import Selection
from sal_ros.tracking.cloud import Cloud
from sal_ros.tracking.motion import Viewpoint
from sal_ros.tracking.probe import probe
from sal_ros.tracking.sighting import Place, Sighting

NEW_VIEW_SHIFT = 0.12  # of the camera, over its distance from the object
SUSPECT_SHIFT = 0.02  # of the object's centre, likewise; beyond it the object may have moved
ON_SURFACE = 0.008  # metres beyond the sensor's noise
MOVED_SHARE = 0.4  # of the last marks, which the depth must contradict
PATIENCE = 2  # such frames in a row that are put down to a poor pose


class Model:
    def __init__(self) -> None:
        self.cloud: Cloud | None = None
        self._anchor: Place | None = None  # of the latest sighting that was added
        self._contradictions = 0

    def update(self, sighting: Sighting, selection: Selection, viewpoint: Viewpoint) -> None:
        place, anchor = sighting.place, self._anchor
        if place is None:
            return
        if not (self.cloud and anchor and anchor.world_frame == place.world_frame):
            self.cloud, self._anchor = _cloud_of(sighting, selection, viewpoint), place
            return
        reach = math.dist(place.eye, place.center)
        walked = math.dist(place.eye, anchor.eye) / reach
        if (
            walked < NEW_VIEW_SHIFT
            and math.dist(place.center, anchor.center) < SUSPECT_SHIFT * reach
        ):
            return

        grid, count = selection.segmentation.grid, len(anchor.marks)
        cells, gaps = probe(np.vstack([anchor.marks, self.cloud.points]), viewpoint, grid)
        is_own = (cells >= 0) & (selection.cells.ravel()[cells] == sighting.number)
        on_surface, seen_through = (cells >= 0) & (np.abs(gaps) <= ON_SURFACE), gaps > ON_SURFACE
        # From the same side, marks buried in the object's own mask mean that it came nearer.
        buried = is_own & ~on_surface & (walked < 2 * NEW_VIEW_SHIFT)
        has_moved = np.count_nonzero((seen_through | buried)[:count]) > MOVED_SHARE * count
        self._contradictions = self._contradictions + 1 if has_moved else 0
        if not has_moved:
            votes = on_surface * np.where(is_own, 1, -1) - seen_through
            seen = _cloud_of(sighting, selection, viewpoint)
            self.cloud, self._anchor = self.cloud.extended(seen, votes[count:]), place
        elif self._contradictions > PATIENCE:
            self.cloud, self._anchor = _cloud_of(sighting, selection, viewpoint), place

    def transform(self, motion: np.ndarray, world_frame: str) -> None:
        if self.cloud and self._anchor:
            self.cloud = self.cloud.transformed(motion, world_frame)
            self._anchor = self._anchor.transformed(motion, world_frame)

    def coarsen(self) -> None:
        self.cloud = self.cloud and self.cloud.coarsened()


def _cloud_of(sighting: Sighting, selection: Selection, viewpoint: Viewpoint) -> Cloud:
    footprint, supports = sighting.footprint, selection.segmentation.supports
    return Cloud(
        viewpoint.world_frame,
        transform(viewpoint.pose, footprint.points),
        footprint.colors,
        np.ones(len(footprint.points), np.int64),
        supports and supports.transformed(viewpoint.pose),
    )
