"""Data association: overlap, distance, size and colour decide which detection is which object."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from sal_ros.appearance.lighting import light_differs, relit_similarity
from sal_ros.data.detection import Detection
from sal_ros.data.observation import KnownObjects, Places
from sal_ros.runtime.kernel import kernel
from sal_ros.tracking.prediction import Prediction


class ProximityRules(NamedTuple):
    """Weights for proximity, which backs up overlap where a small error moves a mask off a thing.

    Proximity is a Gaussian of the distance, times the ratio of the radii.
    """

    radius_share: float = 0.8  # of the larger radius, in the Gaussian's sigma
    place_error: float = 0.025  # metres of sigma per metre from the camera
    image_error: float = 4.0  # cells of sigma, since one image motion serves all depths
    weight_in_space: float = 0.8  # the weight of proximity beside overlap, with depth
    weight_in_image: float = 0.6  # lower, as things far apart in depth may be near in the image
    gate: float = 4.0  # sigmas in space, beyond which even overlapping things are two


class MatchRules(NamedTuple):
    """Thresholds for matching a detection to a known object."""

    # Colour similarities, from surely different to surely alike.
    color_ramp: tuple[float, float] = (0.45, 0.9)
    # the fit in place and size from which a change of light is considered
    relighting_fit: float = 0.4
    relighting_gain: float = 0.05  # the gain in similarity from which a change of light is accepted
    least_embedding_similarity: float = 0.5  # the least cosine between two embeddings of one object
    least_affinity: float = 0.25  # Below it, a detection begins a new track.
    tentative_weight: float = 0.75  # so that a fresh track does not take a candidate's detections
    new_track_affinity: float = 0.5  # the affinity of a new track's first detection


class SwapRules(NamedTuple):
    """Thresholds for noticing a swap: where the surface has changed, a match must be very close."""

    changed_share: float = 0.2  # share of the samples that are off the surface
    least_similarity: float = 0.8
    least_size_ratio: float = 0.8
    earlier_similarity: float = 0.85  # the least similarity for what only an earlier visit has seen


PROXIMITY, MATCHING, SWAP = ProximityRules(), MatchRules(), SwapRules()


def affinities(
    prediction: Prediction, detections: list[Detection], labels: np.ndarray, places: Places
) -> tuple[np.ndarray, np.ndarray]:
    """Return each known object's affinity with each detection, from 0 to 1.

    The second matrix marks the pairs whose colours match only after undoing a change of light. Both
    are known objects x detections.
    """
    known, pose = prediction.known, prediction.located.depth_pose
    if not (len(known.ids) and detections):
        nothing = np.zeros((len(known.ids), len(detections)))
        return nothing, nothing > 0
    areas = np.array([each.area for each in detections])
    each_alone = np.eye(len(detections), len(detections) + 1, 1, bool)
    overlaps = prediction.masks.overlaps(labels, each_alone, areas)
    if pose:
        last = known.places
        fit = _fit_in_space(
            overlaps,
            last.is_placed[:, None] & places.is_placed,
            cdist(last.centers, places.centers),
            known.mean_radii,
            places.radii,
            cdist([pose.position], places.centers)[0],
        )
    else:
        tracks, centers = prediction.tracks, np.mean([each.samples for each in detections], axis=1)
        distances = cdist(tracks.samples.mean(axis=1), centers)
        fit = _fit_in_image(
            overlaps, distances, *(np.sqrt(a / np.pi) for a in (tracks.areas, areas))
        )
    similarities, is_relit = _similarities(known, detections, fit)
    fit *= ~_is_swap(prediction, detections, places, similarities)
    fit *= ~_is_other_thing(known, detections, fit)
    # Anything may have happened since an earlier visit, so unsure matches are left to the map.
    is_uncertain = known.is_from_earlier[:, None] & (
        is_relit | (similarities < SWAP.earlier_similarity)
    )
    is_place_occupied = (prediction.seen_through < SWAP.changed_share)[:, None]
    fit *= ~is_uncertain | (is_place_occupied & (similarities > SWAP.earlier_similarity))
    return fit * np.interp(similarities, MATCHING.color_ramp, (0, 1)), is_relit


def _similarities(
    known: KnownObjects, detections: list[Detection], fit: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the colour similarities, and a mask of those raised by undoing a change of light."""
    plain = known.histograms @ np.array([each.histogram for each in detections]).T
    relit = plain.copy()
    is_uncertain = (fit > MATCHING.relighting_fit) & (plain < MATCHING.color_ramp[1])
    for row, column in np.argwhere(is_uncertain).tolist():
        before, now = known.color_samples.of(row), detections[column].color_samples
        if light_differs(before, now):
            relit[row, column] = relit_similarity(before, now)
    is_relit = relit > plain + MATCHING.relighting_gain
    return np.where(is_relit, relit, plain), is_relit


def _is_other_thing(
    known: KnownObjects, detections: list[Detection], fit: np.ndarray
) -> np.ndarray:
    """Return a mask of the pairs whose embeddings differ, for objects that were out of sight."""
    differs = np.zeros(fit.shape, bool)
    for row, column in np.argwhere((fit > 0) & known.was_missed[:, None]).tolist():
        before, now = known.embeddings[row], detections[column].embedding
        if before is not None and now is not None:
            differs[row, column] = (
                before @ now < MATCHING.least_embedding_similarity * np.linalg.norm(before)
            )
    return differs


def _is_swap(
    prediction: Prediction, detections: list[Detection], places: Places, similarities: np.ndarray
) -> np.ndarray:
    known = prediction.known
    has_changed = prediction.seen_through + prediction.buried > SWAP.changed_share
    is_suspect = has_changed & prediction.is_same_view
    if not is_suspect.any():
        return np.zeros(similarities.shape, bool)
    ratios = places.radii / np.maximum(known.places.radii, 1e-9)[:, None]
    is_whole = np.array([not (each.is_truncated or each.is_occluded) for each in detections])
    is_resized = (is_whole & (ratios < SWAP.least_size_ratio)) | (
        ratios > 1 / SWAP.least_size_ratio
    )
    is_resized &= known.was_missed[:, None]  # In a hand, it may be turned or come out from behind.
    return is_suspect[:, None] & (is_resized | (similarities < SWAP.least_similarity))


def assign(affinity: np.ndarray, is_confirmed: np.ndarray) -> dict[int, int]:
    """Match by the Hungarian method, and return the row for each matched detection's column."""
    weights = np.where(is_confirmed, 1, MATCHING.tentative_weight)[:, None]
    gains = (affinity > MATCHING.least_affinity) * (affinity * weights) ** 2
    rows, columns = (each.tolist() for each in linear_sum_assignment(gains, maximize=True))
    return {column: row for row, column in zip(rows, columns, strict=True) if gains[row, column]}


@kernel
def _fit_in_space(
    overlaps: np.ndarray,
    both_placed: np.ndarray,
    distances: np.ndarray,
    known_radii: np.ndarray,
    radii: np.ndarray,
    ranges: np.ndarray,
) -> np.ndarray:
    """Combine overlap with 3D proximity into a fit from 0 to 1, as known objects x detections.

    Lengths are in metres, and `ranges` has each detection's distance from the camera.
    """
    fit = overlaps.copy()
    for row in range(len(known_radii)):
        for column in range(len(radii)):
            if both_placed[row, column]:
                larger = max(known_radii[row], radii[column])
                ratio = min(known_radii[row], radii[column]) / larger
                sigma = PROXIMITY.radius_share * larger + PROXIMITY.place_error * ranges[column]
                sigmas = distances[row, column] / sigma
                proximity = PROXIMITY.weight_in_space * np.exp(-0.5 * sigmas**2) * ratio
                either = 1 - (1 - overlaps[row, column]) * (1 - proximity)
                fit[row, column] = either if sigmas < PROXIMITY.gate else 0
    return fit


def _fit_in_image(
    overlaps: np.ndarray, distances: np.ndarray, known_radii: np.ndarray, radii: np.ndarray
) -> np.ndarray:
    """Combine overlap with proximity in the image into a fit from 0 to 1. Lengths are cells."""
    larger, smaller = np.maximum.outer(known_radii, radii), np.minimum.outer(known_radii, radii)
    sigmas = distances / (PROXIMITY.radius_share * larger + PROXIMITY.image_error)
    proximity = PROXIMITY.weight_in_image * np.exp(-0.5 * sigmas**2) * smaller / larger
    return 1 - (1 - overlaps) * (1 - proximity)
