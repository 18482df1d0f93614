"""What passes between a camera's tracker and the object map, as arrays with a row per object."""

from typing import NamedTuple

import numpy as np

from sal_ros.appearance.lighting import ColorSamples
from sal_ros.data.detection import SAMPLES, Detection
from sal_ros.data.located_frame import LocatedFrame


class Places(NamedTuple):
    """Where things lie in the world of the camera's pose, in metres."""

    is_placed: np.ndarray  # It has depth of its own.
    is_rough: np.ndarray  # It has none, so its distance is an estimate.
    samples: np.ndarray  # N x SAMPLES x 3
    centers: np.ndarray  # Nx3
    radii: np.ndarray  # radius of a disc with the area that the camera saw
    is_guessed: np.ndarray  # N x SAMPLES: the sample has no depth of its own, and takes the mean

    @classmethod
    def nowhere(cls, count: int) -> "Places":
        """Return the places of so many things that have none."""
        nothing = np.zeros((count, SAMPLES, 3)), np.zeros((count, 3)), np.zeros(count)
        is_placed, is_rough = np.zeros((2, count), bool)
        return cls(is_placed, is_rough, *nothing, np.zeros((count, SAMPLES), bool))

    @property
    def is_known(self) -> np.ndarray:
        """A mask of the things that have a place. Of the others, the arrays say nothing."""
        return self.is_placed | self.is_rough


class Templates(NamedTuple):
    """What N objects looked like when each was last seen whole."""

    points: np.ndarray  # N x SAMPLES x 3 metres in the world
    colors: ColorSamples
    is_guessed: np.ndarray  # N x SAMPLES: the point had no depth of its own
    viewpoints: np.ndarray  # Nx3: where the camera was
    headings: np.ndarray  # Nx3: its optical axis

    def take(self, rows: np.ndarray) -> "Templates":
        """Return the templates in some rows, which may be given as a mask."""
        points, colors, *rest = self
        return Templates(points[rows], colors.of(rows), *(each[rows] for each in rest))


class KnownObjects(NamedTuple):
    """The objects of the map that a camera may see next."""

    ids: np.ndarray
    is_confirmed: np.ndarray
    keyframes: np.ndarray  # the id of the keyframe on which each hangs
    scores: np.ndarray
    histograms: np.ndarray  # N x HISTOGRAM_LENGTH
    thumbnails: np.ndarray  # N x THUMBNAIL_LENGTH
    templates: Templates
    places: Places  # where each object was last seen
    was_missed: np.ndarray  # The camera's last detected frame did not show it.
    is_from_earlier: np.ndarray  # Only an earlier visit has seen it.
    mean_radii: np.ndarray  # metres, over the recent sightings
    embeddings: list[np.ndarray | None]  # sums of embeddings, so not of unit length


class Misses(NamedTuple):
    """The known objects that no detection was matched to, with what their places show."""

    ids: np.ndarray
    in_sight: np.ndarray  # the share of each one's samples that are in the image and not occluded
    presence: np.ndarray  # the verdict of `matching.presence` on its place
    is_same_view: np.ndarray  # The camera is where it last saw it from, so the pose hardly errs.
    areas: np.ndarray  # the cells that each should have covered
    covered_by: np.ndarray  # the id of a larger detection that contains it; 0 for none
    is_split: np.ndarray  # Smaller detections lie in its place.


class Observation(NamedTuple):
    """All that one frame of one camera tells the map."""

    located: LocatedFrame
    detections: list[Detection]
    labels: np.ndarray  # the detections on the grid, from `label_cells`
    ids: list[int]  # each one's track; an id that the map does not know is a new object's
    affinities: np.ndarray  # from 0 to 1: how well each fits its track
    is_relit: np.ndarray  # The colours match the track's only after undoing a change of light.
    places: Places
    misses: Misses
    duplicates: dict[int, int]  # for a missed object that fits another's detection, the other's id
    tracked_ids: list[int]  # the ids of all the camera's remaining tracks
