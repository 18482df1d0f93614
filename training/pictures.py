"""Labelled colour pictures of one size, for the models that work without depth."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.geometry.optical_flow import Flow, FlowImage
from sal_ros.simulation.shots import Shot
from sal_ros.simulation.wearer import first_person_clips
from training.sources import Sources

ZOOM, SIZE = 0.5, (320, 240)
CLIPS = 3  # for each seed
# A picture's labels are 0 for the room, from 1 for objects, and from FIRST_PERSON for people.
# NO_PERSON is either the room or an object, and UNKNOWN may be anything.
FIRST_PERSON, NO_PERSON, UNKNOWN = 240, 254, 255


class Picture(NamedTuple):
    """A colour image with its true labels, and a neighbouring frame if it is from a video."""

    color: np.ndarray
    labels: np.ndarray  # uint8
    neighbour: np.ndarray | None = None  # the colour image of the frame before or after

    @property
    def flow(self) -> Flow | None:
        """The optical flow between the neighbouring frame and this one, or None for a still."""
        if self.neighbour is None:
            return None
        return Flow(FlowImage.of(self.neighbour), FlowImage.of(self.color))


def picture_labels(shot: Shot) -> np.ndarray:
    """Return the shot's labels as uint8, renumbered in the way of `Picture.labels`."""
    values, indices = np.unique(shot.labels, return_inverse=True)
    numbers = np.minimum(np.cumsum(values > 0), FIRST_PERSON - 1)
    is_person = np.isin(values, shot.people)
    numbers[is_person] = np.minimum(FIRST_PERSON + np.arange(is_person.sum()), NO_PERSON - 1)
    return numbers.astype(np.uint8)[indices].reshape(shot.labels.shape)


def _with_neighbours(shots: list[Shot]) -> list[Picture]:
    """Return a picture for each shot, whose neighbour is the next shot, or else the previous."""
    pairs = [*pairwise(shots), shots[:-3:-1]] if len(shots) > 1 else []
    return [
        Picture(shot.frame.color, picture_labels(shot), other.frame.color) for shot, other in pairs
    ]


def first_person_pictures(sources: Sources, seed: int) -> list[Picture]:
    """Return the pictures of a few two-frame clips from one seed's workplace."""
    clips = first_person_clips(seed, CLIPS, 2, sources.assets, ZOOM)
    return [picture for clip in clips for picture in _with_neighbours(clip)]


def random_crop(picture: Picture, rng: np.random.Generator, least_share: float = 0.6) -> Picture:
    """Return a random part of a picture of any size, at `SIZE` and mirrored half the time."""
    height, width = picture.labels.shape
    scale = min(width / SIZE[0], height / SIZE[1]) * rng.uniform(least_share, 1)
    columns, rows = (int(scale * side) for side in SIZE)
    x, y = rng.integers(width - columns + 1), rng.integers(height - rows + 1)
    step = rng.choice([-1, 1])

    def cut(image: np.ndarray, how: int = cv2.INTER_AREA) -> np.ndarray:
        part = image[y : y + rows, x : x + columns][:, ::step]
        return cv2.resize(part, SIZE, interpolation=how)

    neighbour = None if picture.neighbour is None else cut(picture.neighbour)
    return Picture(cut(picture.color), cut(picture.labels, cv2.INTER_NEAREST_EXACT), neighbour)
