"""Which sighting continues which track: overlap, place, size and appearance decide together."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from sal_ros.proposals.selection import Selection
from sal_ros.tracking.forecast import Forecast
from sal_ros.tracking.motion import Viewpoint
from sal_ros.tracking.sighting import Sighting
from sal_ros.tracking.track import Outline, Track

MIN_AFFINITY = 0.25
LIKENESS = (0.45, 0.9)  # colour signatures' product: from surely different to surely alike
SHIFT_ERROR = 4.0  # cells
NEARNESS_IN_IMAGE = 0.6  # what it counts for, beside overlap
PLACE_ERROR = 0.025  # metres per metre from the camera
UNCONFIRMED_HANDICAP = 0.75  # so that a fresh track does not take a candidate's sightings


def affinities(
    forecast: Forecast, selection: Selection, sightings: list[Sighting], viewpoint: Viewpoint | None
) -> np.ndarray:
    """From 0 to 1, as tracks x sightings."""
    tracks = forecast.tracks
    if not tracks or not sightings:
        return np.zeros((len(tracks), len(sightings)))
    areas = np.array([sighting.footprint.area for sighting in sightings])
    fit = forecast.overlaps(selection.members, areas)

    rows = {row: place for row, track in enumerate(tracks) if (place := track.place_in(viewpoint))}
    columns = {column: seen.place for column, seen in enumerate(sightings) if seen.place}
    if viewpoint and rows and columns:
        known_radii = np.array([tracks[row].radius for row in rows])[:, None]
        radii = np.array([place.radius for place in columns.values()])
        centers = np.array([place.center for place in columns.values()])
        distances = cdist([place.center for place in rows.values()], centers)
        ranges = np.linalg.norm(centers - viewpoint.pose[:3, 3], axis=1)
        reach = 0.8 * np.maximum(known_radii, radii) + PLACE_ERROR * ranges
        sizes = np.minimum(known_radii, radii) / np.maximum(known_radii, radii)
        both = np.ix_(list(rows), list(columns))
        nearness = np.exp(-0.5 * (distances / reach) ** 2) * sizes
        fit[both] = np.where(distances < 4 * reach, 1 - (1 - fit[both]) * (1 - 0.8 * nearness), 0)

    if not viewpoint:
        fit = 1 - (1 - fit) * (1 - NEARNESS_IN_IMAGE * _nearness_in_image(tracks, sightings))

    known = np.array([track.signature for track in tracks])
    likeness = known @ np.array([sighting.signature for sighting in sightings]).T
    return fit * np.interp(likeness, LIKENESS, (0, 1))


def _nearness_in_image(tracks: list[Track], sightings: list[Sighting]) -> np.ndarray:
    """One shift for all depths can misplace a small thing by more than its own size."""
    outlines = [track.outline or Outline(np.zeros((1, 2)), 1e-9) for track in tracks]
    known_radii = np.sqrt([[outline.area / np.pi] for outline in outlines])
    radii = np.sqrt([sighting.footprint.area / np.pi for sighting in sightings])
    distances = cdist(
        *([each.marks.mean(axis=0) for each in side] for side in (outlines, sightings))
    )
    larger, smaller = np.maximum(known_radii, radii), np.minimum(known_radii, radii)
    return np.exp(-0.5 * (distances / (0.8 * larger + SHIFT_ERROR)) ** 2) * smaller / larger


def assign(affinity: np.ndarray, forecast: Forecast) -> dict[int, int]:
    """The row of the track that each matched sighting continues, by the sighting's column."""
    standing = np.array([1 if t.is_confirmed else UNCONFIRMED_HANDICAP for t in forecast.tracks])
    gains = (affinity > MIN_AFFINITY) * (affinity * standing[:, None]) ** 2
    rows, columns = linear_sum_assignment(gains, maximize=True)
    return {int(c): int(r) for r, c in zip(rows, columns, strict=True) if gains[r, c] > 0}
