"""Makes the pictures that the networks are fitted on, and keeps them in the work folder."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sal_ros.networks.unet import STRIDE, color_input, network_input
from sal_ros.preprocessing.grid_images import make_grid
from training.collages import Labelled
from training.photo_clips import film_photo
from training.pictures import ZOOM, Picture, first_person_pictures, picture_labels
from training.room_photos import photo_names, read_photo
from training.scenes import simulated_stills
from training.sources import NETWORK_SEEDS, WEARER_SEEDS, Sources
from training.workers import for_each

ROOM_VIEWS, CLOSE_SCENES = 15, 4  # for each seed
PHOTO_VIEWS = 8  # stills of each real photograph
PICTURE_EVERY = 4  # One RGB-D still in so many is also kept as a colour picture, for the head.


class Inputs(NamedTuple):
    """A U-Net's input planes and true labels, for N pictures."""

    planes: np.ndarray  # N x planes x h x w, int8
    labels: np.ndarray  # N x h x w, numbered like `Picture.labels`


class NetworkData(NamedTuple):
    """Some pictures as the input of a U-Net, and a part of them as they are, for the head."""

    planes: np.ndarray  # as in `Inputs`
    labels: np.ndarray
    colors: np.ndarray  # M x H x W x 3
    color_labels: np.ndarray  # M x H x W

    @classmethod
    def with_depth(cls, stills: list[Labelled], picture_every: int) -> "NetworkData":
        """Prepare RGB-D stills whose labels are numbered like `Picture.labels`."""
        planes = [network_input(make_grid(frame)) for frame, _ in stills]
        pictures = [Picture(frame.color, labels) for frame, labels in stills]
        return cls._of(planes, pictures, picture_every)

    @classmethod
    def without_depth(cls, pictures: list[Picture], picture_every: int) -> "NetworkData":
        """Prepare colour pictures, with their optical flow if they have any."""
        return cls._of([color_input(p.color, p.flow) for p in pictures], pictures, picture_every)

    @classmethod
    def _of(cls, planes: list[np.ndarray], pictures: list[Picture], every: int) -> "NetworkData":
        colors, labels = (np.array([each[column] for each in pictures]) for column in (0, 1))
        small = labels[:, ::STRIDE, ::STRIDE]
        return cls(np.array(planes), small, colors[::every], labels[::every])

    @classmethod
    def load(cls, sources: Sources, *names: str) -> "NetworkData":
        """Read and join the sets that `save` has written under these names."""
        files = [np.load(sources.work / f"{name}.npz") for name in names]
        return cls(*(np.concatenate([file[field] for file in files]) for field in cls._fields))

    @property
    def inputs(self) -> Inputs:
        """The part that a U-Net is fitted on."""
        return Inputs(self.planes, self.labels)

    @property
    def pictures(self) -> list[Picture]:
        """The part that the head is fitted on."""
        return [*map(Picture, self.colors, self.color_labels)]


def save(sources: Sources, name: str, parts: list[NetworkData]) -> None:
    """Join the parts, and write them into the work folder."""
    joined = NetworkData(*map(np.concatenate, zip(*parts, strict=True)))
    np.savez(sources.work / f"{name}.npz", **joined._asdict())


def render_scenes(sources: Sources) -> None:
    """Render the simulated rooms and first-person clips for the networks."""
    save(sources, "rooms", for_each(partial(_rooms, sources), sources.seeds(NETWORK_SEEDS)))
    save(sources, "wearers", for_each(partial(_wearers, sources), sources.seeds(WEARER_SEEDS)))


def film_photos(sources: Sources) -> None:
    """Make varied RGB-D stills of the real rooms for the networks."""
    save(sources, "photos", for_each(partial(_photos, sources), photo_names("networks")))


def _photos(sources: Sources, name: str) -> NetworkData:
    rng, photo = np.random.default_rng(list(name.encode())), read_photo(sources, name)
    stills = [film_photo(photo, rng, 1, ZOOM)[0] for _ in range(sources.scaled(PHOTO_VIEWS))]
    return NetworkData.with_depth(stills, PICTURE_EVERY)


def _rooms(sources: Sources, seed: int) -> NetworkData:
    shots = simulated_stills(sources, seed, ROOM_VIEWS, CLOSE_SCENES, ZOOM)
    stills = [Labelled(shot.frame, picture_labels(shot)) for shot in shots]
    return NetworkData.with_depth(stills, PICTURE_EVERY)


def _wearers(sources: Sources, seed: int) -> NetworkData:
    return NetworkData.without_depth(first_person_pictures(sources, seed), 2)
