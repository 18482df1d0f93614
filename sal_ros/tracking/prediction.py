"""Where each known object should appear in the current frame."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import SAMPLES, PredictedMasks
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import KnownObjects
from sal_ros.geometry.visibility import flat_cells
from sal_ros.tracking.tracks import Tracks


class VisibilityRules(NamedTuple):
    """Thresholds for deciding whether an object's samples are occluded or seen through."""

    occlusion_gap: float = 0.08  # metres; a surface this far before a sample is another object's
    free_gap: float = 0.015  # metres; with the surface this far behind a sample, nothing is there
    same_view: float = 0.03  # share of the distance that the camera may move and have the same view
    nearest: float = 0.1  # metres; keeps the area of what the camera passes from growing endlessly


VISIBILITY = VisibilityRules()


class Prediction(NamedTuple):
    """What each known object should look like in this frame, in rows with tracked ones first."""

    located: LocatedFrame
    known: KnownObjects
    tracks: Tracks
    masks: PredictedMasks
    in_sight: np.ndarray  # the share of the samples that are in the image and not occluded
    seen_through: np.ndarray  # the share of the samples that have free space at their place
    buried: np.ndarray  # the share of the samples that are behind a surface
    view_shifts: np.ndarray  # the camera's shift since the last sighting, over the object's depth

    @property
    def is_same_view(self) -> np.ndarray:
        """A mask of the objects that the camera last saw from about where it is now."""
        return self.view_shifts < VISIBILITY.same_view


def predict(
    located: LocatedFrame, known: KnownObjects, tracks: Tracks, propagated: np.ndarray | None
) -> Prediction:
    """Predict each known object's mask from its place in this world, or else from its track."""
    count, places = len(known.ids), known.places
    cells, gaps, areas = np.full((count, SAMPLES), -1), np.zeros((count, SAMPLES)), np.zeros(count)
    view_shifts = np.full(count, np.inf)
    in_image = flat_cells(tracks.samples.reshape(-1, 2), located.grid.ignored)
    cells[: len(tracks.ids)], areas[: len(tracks.ids)] = in_image.reshape(-1, SAMPLES), tracks.areas
    if located.pose and places.is_placed.any():
        rows, pose = places.is_placed, located.pose
        samples = places.samples[rows]
        visibility = located.visibility(samples.reshape(-1, 3))
        cells[rows], gaps[rows] = (each.reshape(-1, SAMPLES) for each in visibility)
        depths = np.maximum(
            (samples[:, 0] - pose.position) @ pose.matrix[:3, 2], VISIBILITY.nearest
        )
        areas[rows] = np.pi * (located.camera.fx * places.radii[rows] / depths) ** 2
        view_shifts[rows] = np.linalg.norm(known.viewpoints[rows] - pose.position, axis=1) / depths

    is_visible = (cells >= 0) & (gaps > -VISIBILITY.occlusion_gap)
    in_sight = is_visible.sum(axis=1) / SAMPLES
    seen_through = (gaps > VISIBILITY.free_gap).sum(axis=1) / SAMPLES
    buried = (gaps < -VISIBILITY.free_gap).sum(axis=1) / SAMPLES
    masks = PredictedMasks(
        np.where(is_visible, cells, -1),
        areas * in_sight,
        known.scores,
        propagated,
    )
    return Prediction(located, known, tracks, masks, in_sight, seen_through, buried, view_shifts)
