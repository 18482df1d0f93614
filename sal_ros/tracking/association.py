"""Data association: gathers the cues of which detection is which known object, and assigns them."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from sal_ros.appearance.lighting import light_differs, relit_similarity
from sal_ros.data.detection import Detection
from sal_ros.data.observation import KnownObjects, Places
from sal_ros.matching.identity import IDENTITY, SAME, Cues, identify, proximity, resemblance
from sal_ros.matching.presence import ABSENT, DISTURBED, PRESENCE
from sal_ros.tracking.prediction import Prediction


class AssociationRules(NamedTuple):
    """Thresholds for matching a detection to a known object."""

    # Proximity backs up overlap where a small error moves a mask off a thing.
    proximity_weight: float = 0.75
    image_error: float = 4.0  # cells, since one image motion serves all depths
    gate: float = 2e-4  # the proximity in space below which even overlapping things are two
    least_affinity: float = 0.25  # Below it, a detection begins a new track.
    tentative_weight: float = 0.75  # so that a fresh track does not take a candidate's detections


ASSOCIATION = AssociationRules()


def affinities(
    prediction: Prediction, detections: list[Detection], labels: np.ndarray, places: Places
) -> tuple[np.ndarray, np.ndarray]:
    """Return each known object's affinity with each detection, from 0 to 1.

    The second matrix marks the pairs whose colours match only after undoing a change of light. Both
    are known objects x detections.
    """
    known = prediction.known
    if not (len(known.ids) and detections):
        nothing = np.zeros((len(known.ids), len(detections)))
        return nothing, nothing > 0
    place = _fit_in_place(prediction, detections, labels, places)
    # Anything may stand where an earlier visit's object has left, so the map has to decide.
    place *= ~(known.is_from_earlier & (prediction.presence == ABSENT))[:, None]
    color, is_relit = _similarities(known, detections, place)
    # What is followed from frame to frame may be turned in a hand, or come out from behind one.
    was_missed = known.was_missed[:, None]
    is_whole = np.array([not (each.is_truncated or each.is_occluded) for each in detections])
    size = np.log((places.radii + 1e-9) / (known.places.radii[:, None] + 1e-9))
    is_same_view = prediction.is_same_view[:, None]
    thumbnails = cdist(known.thumbnails, [each.thumbnail for each in detections])
    # From elsewhere, and within one visit, a poor pose is a likelier cause than a swap.
    may_be_swapped = is_same_view | known.is_from_earlier[:, None]
    is_vague = known.places.is_rough[:, None] & was_missed
    cues = Cues(
        place,
        color,
        embedding=_cosines(known, detections, ((place > 0) & was_missed) | is_vague),
        size=np.where(
            was_missed
            & places.is_placed
            & ~known.places.is_rough[:, None]
            & (is_whole | (size > 0)),
            size,
            np.nan,
        ),
        thumbnail=np.where(was_missed & is_same_view & is_whole, thumbnails, np.nan),
        is_disturbed=((prediction.presence >= DISTURBED)[:, None] & may_be_swapped) | is_vague,
    )
    certainty = _certainty(prediction, cues, is_vague) if is_vague.any() else 1
    return identify(cues).by_place * certainty, is_relit


def _certainty(prediction: Prediction, cues: Cues, is_vague: np.ndarray) -> np.ndarray:
    """Return a factor on each affinity, which is below 1 for missed objects with a rough place.

    That place may as well be a neighbour's, so the looks count too. Once the track has ended, a
    match waits for an embedding, or is left to the map, which can undo it.
    """
    known = prediction.known
    is_untracked = np.arange(len(known.ids)) >= len(prediction.tracks.ids)
    has_embedding = np.array([each is not None for each in known.embeddings])
    must_wait = (is_untracked & has_embedding)[:, None] & np.isnan(cues.embedding)
    is_outdone = known.is_from_earlier[:, None] & _has_better_pairing(cues, is_vague)
    return np.where(is_vague, np.sqrt(resemblance(cues)) * ~(must_wait | is_outdone), 1)


def assign(affinity: np.ndarray, is_confirmed: np.ndarray) -> dict[int, int]:
    """Match by the Hungarian method, and return the row for each matched detection's column."""
    weights = np.where(is_confirmed, 1, ASSOCIATION.tentative_weight)[:, None]
    gains = (affinity > ASSOCIATION.least_affinity) * (affinity * weights) ** 2
    rows, columns = (each.tolist() for each in linear_sum_assignment(gains, maximize=True))
    return {column: row for row, column in zip(rows, columns, strict=True) if gains[row, column]}


def _has_better_pairing(cues: Cues, is_open: np.ndarray) -> np.ndarray:
    """Mark the pairs whose object or detection looks more like its partner in an open pair."""
    embedding = np.where(np.isnan(cues.embedding), cues.color, np.maximum(cues.embedding, 0))
    looks = np.sqrt(cues.color * embedding) * is_open
    best = np.maximum(looks.max(axis=0), looks.max(axis=1, keepdims=True))
    return looks < best - IDENTITY.margin


def _fit_in_place(
    prediction: Prediction, detections: list[Detection], labels: np.ndarray, places: Places
) -> np.ndarray:
    """Combine the masks' overlap with their proximity, in space if both have depth."""
    known, located = prediction.known, prediction.located
    areas = np.array([each.area for each in detections])
    each_alone = np.eye(len(detections), len(detections) + 1, 1, bool)
    overlaps = prediction.masks.overlaps(labels, each_alone, areas)
    centers = np.mean([each.samples for each in detections], axis=1)
    radii = np.sqrt(prediction.whole_areas / np.pi)[:, None], np.sqrt(areas / np.pi)
    errors = ASSOCIATION.image_error + prediction.errors[:, None] * (
        located.has_camera and located.camera.fx
    )
    near = np.fmax(proximity(cdist(prediction.centers, centers), *radii, errors), 0)  # NaN gives 0.
    near *= prediction.in_sight[:, None] > 0
    both_placed = known.places.is_placed[:, None] & places.is_placed
    if located.pose and both_placed.any():
        errors = PRESENCE.pose_error * cdist([located.pose.position], places.centers)
        distances = cdist(known.places.centers, places.centers)
        in_space = proximity(distances, known.mean_radii[:, None], places.radii, errors)
        overlaps *= ~both_placed | (in_space > ASSOCIATION.gate)
        near = np.where(
            both_placed, in_space, near * ~(known.places.is_placed[:, None] | places.is_placed)
        )
    return 1 - (1 - overlaps) * (1 - ASSOCIATION.proximity_weight * near)


def _similarities(
    known: KnownObjects, detections: list[Detection], place: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the colour similarities, and a mask of those raised by undoing a change of light."""
    plain = known.histograms @ np.array([each.histogram for each in detections]).T
    relit = plain.copy()
    for row, column in np.argwhere((place > SAME) & (plain < IDENTITY.color_ramp[1])).tolist():
        before, now = known.templates.colors.of(row), detections[column].color_samples
        if light_differs(before, now):
            relit[row, column] = relit_similarity(before, now)
    # A change of light is accepted if it explains at least half of the difference.
    is_relit = 1 - relit < (1 - plain) / 2
    return np.where(is_relit, relit, plain), is_relit


def _cosines(known: KnownObjects, detections: list[Detection], pairs: np.ndarray) -> np.ndarray:
    """Return the cosines between the embeddings of the pairs in a mask, and NaN for the rest."""
    cosines = np.full(pairs.shape, np.nan)
    seen = np.array([each.embedding is not None for each in detections])
    for row in np.flatnonzero((pairs & seen).any(axis=1)).tolist():
        if (before := known.embeddings[row]) is not None and before.any():
            now = np.array([each.embedding for each in detections if each.embedding is not None])
            cosines[row, seen] = now @ before / np.linalg.norm(before)
    return cosines
