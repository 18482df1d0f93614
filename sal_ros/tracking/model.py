"""A track's cloud: grown as the camera moves, and begun anew if the object does."""

import math

import numpy as np

from sal_ros.box import transform
from sal_ros.kernel import kernel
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

        count, points = len(anchor.marks), np.concatenate([anchor.marks, self.cloud.points])
        votes, through, buried = _judge(
            *probe(points, viewpoint, selection.segmentation.grid),
            selection.cells.ravel(),
            sighting.number,
            count,
        )
        # From the same side, marks buried in the object's own mask mean that it came nearer.
        has_moved = through + buried * (walked < 2 * NEW_VIEW_SHIFT) > MOVED_SHARE * count
        self._contradictions = self._contradictions + 1 if has_moved else 0
        if not has_moved:
            seen = _cloud_of(sighting, selection, viewpoint)
            self.cloud, self._anchor = self.cloud.extended(seen, votes), place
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


@kernel
def _judge(
    cells: np.ndarray, gaps: np.ndarray, objects: np.ndarray, number: int, marks: int
) -> tuple[np.ndarray, int, int]:
    """A probe of some marks and then a cloud, against the cells of the object `number`.

    Returns a vote for each point of the cloud, the marks that depth sees through, and those buried.
    """
    votes, through, buried = np.empty(len(cells) - marks, np.int64), 0, 0
    for index, cell in enumerate(cells):
        is_own = cell >= 0 and objects[cell] == number
        if index < marks:
            through += gaps[index] > ON_SURFACE
            buried += is_own & (gaps[index] < -ON_SURFACE)
        else:
            is_on_surface = (cell >= 0) & (abs(gaps[index]) <= ON_SURFACE)
            votes[index - marks] = is_on_surface * (2 * is_own - 1) - (gaps[index] > ON_SURFACE)
    return votes, through, buried
