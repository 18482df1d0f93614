"""Where each known object should appear in the current frame."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import SAMPLES, PredictedMasks
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import KnownObjects
from sal_ros.geometry.box import transform
from sal_ros.geometry.visibility import NEAR_PLANE, flat_cells
from sal_ros.matching.presence import (
    PRESENCE,
    are_hidden,
    are_in_same_view,
    parallax_errors,
    presence,
)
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
    centers: np.ndarray  # Nx2 cells (x, y); NaN behind the camera
    whole_areas: np.ndarray  # the cells that each would cover if all of it were in sight
    errors: np.ndarray  # radians by which a rough place may mislead; 0 for the others


def predict(
    located: LocatedFrame,
    known: KnownObjects,
    tracks: Tracks,
    followed: np.ndarray,
    propagated: np.ndarray | None,
) -> Prediction:
    """Predict each known object's mask from its place in this world, or else from its track.

    The flow is better than a rough place, for the ids that it has `followed` from the last frame.
    """
    count, places, tracked = len(known.ids), known.places, slice(len(tracks.ids))
    cells, gaps, areas = np.full((count, SAMPLES), -1), np.zeros((count, SAMPLES)), np.zeros(count)
    verdicts, is_same_view = np.zeros(count, np.int8), np.zeros(count, bool)
    centers, errors = np.full((count, 2), np.nan), np.zeros(count)
    in_image = flat_cells(tracks.samples.reshape(-1, 2), located.grid.ignored)
    cells[tracked], areas[tracked] = in_image.reshape(-1, SAMPLES), tracks.areas
    centers[tracked] = tracks.samples.mean(axis=1)
    rows = places.is_placed | places.is_rough
    if len(followed):
        rows &= places.is_placed | ~np.isin(known.ids, followed)
    if (pose := located.pose) and (leaving := rows & places.is_rough & ~known.was_missed).any():
        # A rough place is flat, so it leaves the view while the object's side still shows.
        shown = located.visibility(places.samples[leaving].reshape(-1, 3))[0] >= 0
        rows[leaving] = shown.reshape(-1, SAMPLES).any(axis=1)
    if pose and rows.any():
        templates, scene = known.templates.take(rows), located.scene
        visibility = located.visibility(templates.points.reshape(-1, 3))
        cells[rows], gaps[rows] = (each.reshape(-1, SAMPLES) for each in visibility)
        local = transform(pose.inverse, places.centers[rows])
        local[local[:, 2] < NEAR_PLANE, 2] = np.nan
        centers[rows] = located.camera.project(local)
        depths = np.maximum(
            (templates.points[:, 0] - pose.position) @ pose.matrix[:3, 2], NEAR_PLANE
        )
        areas[rows] = np.pi * (located.camera.fx * places.radii[rows] / depths) ** 2
        is_same_view[rows] = are_in_same_view(templates, pose)
        verdicts[rows] = presence(templates, scene, pose, located.turn_rate)
        if (is_rough := places.is_rough[rows]).any():
            drifts = PRESENCE.usual_drift * located.possible_drift(known.keyframes[rows]) / depths
            errors[rows] = (parallax_errors(templates, pose) + drifts) * is_rough
        cells[np.flatnonzero(rows)[are_hidden(centers[rows], depths, scene)]] = -1

    is_visible = (cells >= 0) & (gaps > -PRESENCE.occlusion_gap)
    in_sight = is_visible.sum(axis=1) / SAMPLES
    masks = PredictedMasks(
        np.where(is_visible, cells, -1),
        areas * in_sight,
        known.scores,
        propagated,
    )
    return Prediction(
        located, known, tracks, masks, in_sight, verdicts, is_same_view, centers, areas, errors
    )
