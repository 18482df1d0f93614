"""Where each known object should appear in the current frame."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import SAMPLES, PredictedMasks
from sal_ros.data.keyframe import Scene
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import KnownObjects
from sal_ros.geometry.visibility import NEAR_PLANE, flat_cells
from sal_ros.matching.presence import PRESENCE, are_in_same_view, presence
from sal_ros.tracking.tracks import Tracks


class Prediction(NamedTuple):
    """What each known object should look like in this frame, in rows with tracked ones first."""

    located: LocatedFrame
    known: KnownObjects
    tracks: Tracks
    masks: PredictedMasks
    in_sight: np.ndarray  # the share of the samples that are in the image and not occluded
    presence: np.ndarray  # the verdict of `matching.presence` on its place
    is_same_view: np.ndarray  # The camera last saw it from about where it is now.


def predict(
    located: LocatedFrame, known: KnownObjects, tracks: Tracks, propagated: np.ndarray | None
) -> Prediction:
    """Predict each known object's mask from its place in this world, or else from its track."""
    count, places = len(known.ids), known.places
    cells, gaps, areas = np.full((count, SAMPLES), -1), np.zeros((count, SAMPLES)), np.zeros(count)
    verdicts, is_same_view = np.zeros(count, np.int8), np.zeros(count, bool)
    in_image = flat_cells(tracks.samples.reshape(-1, 2), located.grid.ignored)
    cells[: len(tracks.ids)], areas[: len(tracks.ids)] = in_image.reshape(-1, SAMPLES), tracks.areas
    if located.pose and places.is_placed.any():
        rows, pose = places.is_placed, located.pose
        samples = places.samples[rows]
        visibility = located.visibility(samples.reshape(-1, 3))
        cells[rows], gaps[rows] = (each.reshape(-1, SAMPLES) for each in visibility)
        depths = np.maximum((samples[:, 0] - pose.position) @ pose.matrix[:3, 2], NEAR_PLANE)
        areas[rows] = np.pi * (located.camera.fx * places.radii[rows] / depths) ** 2
        templates, scene = known.templates.take(rows), Scene.of(located.grid, located.camera)
        is_same_view[rows] = are_in_same_view(templates, pose)
        verdicts[rows] = presence(templates, scene, pose, located.turn_rate)

    is_visible = (cells >= 0) & (gaps > -PRESENCE.occlusion_gap)
    in_sight = is_visible.sum(axis=1) / SAMPLES
    masks = PredictedMasks(
        np.where(is_visible, cells, -1),
        areas * in_sight,
        known.scores,
        propagated,
    )
    return Prediction(located, known, tracks, masks, in_sight, verdicts, is_same_view)
