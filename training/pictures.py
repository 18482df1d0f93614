"""Labelled colour pictures of one size, for the models that work without depth."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.geometry.optical_flow import Flow, FlowImage
from sal_ros.simulation.shots import Shot, close_walk, room_stills, room_walk
from sal_ros.simulation.wearer import first_person_clips
from training.sources import Sources

ZOOM, SIZE = 0.5, (320, 240)
CLIPS, ROOM_VIEWS = 3, 8  # to a seed
# Labels below the first of these are objects, but for 0, which is the room.
FIRST_PERSON, NO_PERSON, UNKNOWN = 240, 254, 255


class Picture(NamedTuple):
    color: np.ndarray
    labels: np.ndarray  # uint8
    neighbour: np.ndarray | None = None  # the colours of the frame before or after, if filmed

    @property
    def flow(self) -> Flow | None:
        if self.neighbour is None:
            return None
        return Flow(FlowImage.of(self.neighbour), FlowImage.of(self.color))


def numbered(shot: Shot) -> np.ndarray:
    """Its labels as a `Picture` has them."""
    values, indices = np.unique(shot.labels, return_inverse=True)
    numbers = np.minimum(np.cumsum(values > 0), FIRST_PERSON - 1)
    is_person = np.isin(values, shot.people)
    numbers[is_person] = np.minimum(FIRST_PERSON + np.arange(is_person.sum()), NO_PERSON - 1)
    return numbers.astype(np.uint8)[indices].reshape(shot.labels.shape)


def _filmed(shots: list[Shot]) -> list[Picture]:
    pairs = [*pairwise(shots), shots[:-3:-1]] if len(shots) > 1 else []
    return [Picture(shot.frame.color, numbered(shot), other.frame.color) for shot, other in pairs]


def first_person_pictures(sources: Sources, seed: int) -> list[Picture]:
    clips = first_person_clips(seed, CLIPS, 2, sources.assets, ZOOM)
    return [picture for clip in clips for picture in _filmed(clip)]


def room_pictures(sources: Sources, seed: int) -> list[Picture]:
    """Of whole rooms and close looks at clutter, some of them filmed."""
    assets = sources.assets
    stills = list(room_stills(seed, ROOM_VIEWS, assets, ZOOM))
    for number in range(4):
        stills += close_walk(4 * seed + number, 1, assets, ZOOM, is_piled=number == 0)
    pictures = [Picture(shot.frame.color, numbered(shot)) for shot in stills]
    return pictures + (_filmed(list(room_walk(seed, 4, assets, ZOOM))) if seed % 2 else [])


def random_crop(picture: Picture, rng: np.random.Generator, least_share: float = 0.6) -> Picture:
    """A part of a picture of any size, at `SIZE` and mirrored half the time."""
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


def split(pictures: list[Picture], every: int) -> tuple[list[Picture], list[Picture]]:
    """Most of them, and one in so many."""
    return [each for n, each in enumerate(pictures) if n % every], pictures[::every]
