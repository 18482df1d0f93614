"""Where each track should appear in the current frame."""

from typing import NamedTuple

import numpy as np

from sal_ros.kernel import kernel
from sal_ros.proposals.ranking import Ranking
from sal_ros.segmentation.segment import Segmentation
from sal_ros.tracking.motion import Viewpoint
from sal_ros.tracking.probe import flat_cells, probe
from sal_ros.tracking.sighting import MARKS
from sal_ros.tracking.track import Track

HIDDEN_GAP = 0.08  # metres; a surface this far in front of a mark is another object's
EMPTY_GAP = 0.015  # metres; with the surface this far behind a mark, nothing is there
SUPPORT = 0.8  # of what a proposal's score lacks, which a sure track makes up
SUPPORT_IOU = (0.45, 0.8)  # from no support to full support


class Forecast(NamedTuple):
    """One row per track."""

    tracks: list[Track]
    patches: np.ndarray  # tracks x MARKS: the patch that a mark falls on; -1 if out of sight
    areas: np.ndarray  # the cells that the track should cover
    in_sight: np.ndarray  # the share of its marks that are in the image and not hidden
    seen_through: np.ndarray  # the share with nothing at their place

    def overlaps(self, members: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """The IoU of each track with each set of patches, as tracks x sets."""
        return _overlaps(self.patches, self.areas, members.T.copy(), np.array(areas, float))

    def supported(self, ranking: Ranking) -> Ranking:
        """Raise the scores of the proposals that continue a candidate."""
        ious = self.overlaps(ranking.members, ranking.measures["area"])
        sureness = np.array([track.score * track.is_confirmed for track in self.tracks])
        support = (np.interp(ious, SUPPORT_IOU, (0, SUPPORT)) * sureness[:, None]).max(0, initial=0)
        qualities = ranking.qualities + support * np.minimum(
            1 - ranking.qualities, 2 * ranking.qualities
        )
        return ranking._replace(qualities=qualities.astype(np.float32))


def make_forecast(
    tracks: list[Track], segmentation: Segmentation, viewpoint: Viewpoint | None
) -> Forecast:
    """Project a track's marks if it has a place in this world; else use those carried in 2D."""
    grid = segmentation.grid
    cells, gaps = np.full((len(tracks), MARKS), -1), np.zeros((len(tracks), MARKS))
    areas = np.zeros(len(tracks))
    places = {
        row: place for row, track in enumerate(tracks) if (place := track.place_in(viewpoint))
    }
    if viewpoint and places:
        rows = list(places)
        marks = np.vstack([place.marks for place in places.values()])
        cells[rows], gaps[rows] = (a.reshape(-1, MARKS) for a in probe(marks, viewpoint, grid))
        depths = (marks[::MARKS] - viewpoint.pose[:3, 3]) @ viewpoint.pose[:3, 2]
        radii = viewpoint.camera.fx * np.array([place.radius for place in places.values()])
        areas[rows] = np.pi * (radii / np.maximum(depths, 0.1)) ** 2
    for row, track in enumerate(tracks):
        if row not in places and track.outline:
            cells[row] = flat_cells(track.outline.marks, grid.ignored)
            areas[row] = track.outline.area
    visible = (cells >= 0) & (gaps > -HIDDEN_GAP)
    in_sight = visible.mean(axis=1)
    patches = np.where(visible, segmentation.patches.ravel()[cells], -1)
    return Forecast(tracks, patches, areas * in_sight, in_sight, (gaps > EMPTY_GAP).mean(axis=1))


@kernel
def _overlaps(
    patches: np.ndarray, expected: np.ndarray, sets: np.ndarray, areas: np.ndarray
) -> np.ndarray:
    """`sets` is patches x sets, so that a mark is added to all of its sets as vector code."""
    ious, inside = np.zeros((len(patches), len(areas))), np.empty(len(areas), np.int32)
    for track in range(len(patches)):
        inside[:] = visible = 0
        for patch in patches[track]:
            if patch >= 0:
                visible += 1
                for index in range(len(areas)):
                    inside[index] += sets[np.uint32(patch), index]
        for index in range(len(areas) if visible else 0):
            shared = min(expected[track] * inside[index] / visible, areas[index])
            ious[track, index] = shared / (expected[track] + areas[index] - shared)
    return ious
