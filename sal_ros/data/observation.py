"""What passes between a camera's tracker and the object map, as arrays with a row per object."""

from typing import NamedTuple

import numpy as np

from sal_ros.appearance.lighting import ColorSamples
from sal_ros.data.detection import Detection
from sal_ros.data.located_frame import LocatedFrame


class Places(NamedTuple):
    """Where things lie in the world of the camera's pose, in metres."""

    is_placed: np.ndarray  # Where this is false, the other arrays mean nothing.
    samples: np.ndarray  # N x SAMPLES x 3
    centers: np.ndarray  # Nx3
    radii: np.ndarray  # of a disc with the area that the camera saw


class KnownObjects(NamedTuple):
    """The objects of the map that a camera may see next."""

    ids: np.ndarray
    is_confirmed: np.ndarray
    scores: np.ndarray
    histograms: np.ndarray  # N x HISTOGRAM_LENGTH
    color_samples: ColorSamples  # as last seen
    places: Places  # likewise
    viewpoints: np.ndarray  # Nx3: where the camera then was
    was_missed: np.ndarray  # in the last frame
    is_from_earlier: np.ndarray  # Only an earlier visit has seen it.
    mean_radii: np.ndarray  # metres, over the recent sightings
    embeddings: list[np.ndarray | None]  # of any length


class Misses(NamedTuple):
    """The known objects that no detection continues."""

    ids: np.ndarray
    in_sight: np.ndarray  # the share of each one's samples that are in the image and not occluded
    seen_through: np.ndarray  # the share with free space at their place
    buried: np.ndarray  # the share that is in the image, but behind a surface
    is_recolored: np.ndarray  # Its place has other colours, in the same light.
    is_same_view: np.ndarray  # The camera is where it last saw it from, so the pose hardly errs.
    areas: np.ndarray  # the cells that each should have covered
    covered_by: np.ndarray  # the id of a larger detection that takes it in; 0 for none
    is_split: np.ndarray  # Smaller detections lie in its place.


class Observation(NamedTuple):
    """All that one frame of one camera tells the map."""

    located: LocatedFrame
    detections: list[Detection]
    labels: np.ndarray  # their `label_cells`
    ids: list[int]  # each one's track; an id that the map does not know is a new object's
    affinities: np.ndarray  # from 0 to 1: how well each fits its track
    is_relit: np.ndarray  # Each has its track's colours only if the light has changed.
    places: Places
    misses: Misses
    duplicates: list[tuple[int, int]]  # pairs of ids that follow one object
    tracked_ids: list[int]  # all that the camera still follows
