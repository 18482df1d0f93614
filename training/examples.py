"""Labelled frames, reduced to what fitting needs: the patch graph and each patch's truth."""

import functools
from typing import NamedTuple

import numpy as np

from sal_ros import Config, Frame
from sal_ros.detection.patch_saliency import rank_patches
from sal_ros.detection.proposals.votes import with_votes
from sal_ros.detection.saliency_fusion import find_blobs, find_contrast, fuse_saliency
from sal_ros.detection.segmentation.segment import Segmentation, segment
from sal_ros.geometry.optical_flow import Flow
from sal_ros.networks.unet import color_input, load_network, network_input
from sal_ros.preprocessing.grid_images import make_grid
from training.collages import UNLABELLED, Labelled, collage, varied
from training.photo_clips import film_photo
from training.pictures import FIRST_PERSON, UNKNOWN, ZOOM, first_person_pictures
from training.room_photos import read_photo
from training.scenes import simulated_stills
from training.sources import Sources

PLAIN_VARIANTS = [(zoom, mirror) for zoom in (1.0, 0.8, 1.25) for mirror in (False, True)]
ROOM_VIEWS, CLOSE_SCENES = 8, 3  # for each seed
PHOTO_VIEWS = 5  # stills of each real photograph
# Weights, relative to a simulated example. The photographs' masks are coarse.
OSD_WEIGHT, PHOTO_WEIGHT = 1.5, 0.4
ROOM_EVERY = 3  # Without depth, one seed in so many gives rooms; the others a first-person clip.
STILL_EVERY = 4  # Without depth, one picture in so many is used without its optical flow.

_network = functools.cache(load_network)


class Example(NamedTuple):
    """A segmented frame with the true regions that each of its patches overlaps."""

    segmentation: Segmentation  # without its images
    blobs: np.ndarray  # float16, to save memory
    overlaps: np.ndarray  # patches x true regions, in cells; unlabelled cells count for none
    is_object: np.ndarray  # for each true region
    weight: float = 1.0
    has_room_parts: bool = True  # False if its labels do not tell a wall from a table.


def simulated_examples(sources: Sources, has_depth: bool, seed: int) -> list[Example]:
    """Return the examples of one seed's simulated stills or first-person clips."""
    if has_depth or seed % ROOM_EVERY == 0:
        zoom = 1 if has_depth and seed % 2 else ZOOM
        shots = simulated_stills(sources, seed, ROOM_VIEWS, CLOSE_SCENES if has_depth else 2, zoom)
        return [_example(Labelled(shot.frame, shot.labels), has_depth) for shot in shots]
    pictures = first_person_pictures(sources, seed)
    pictures[::STILL_EVERY] = [each._replace(neighbour=None) for each in pictures[::STILL_EVERY]]
    return [
        _example(Labelled(Frame(each.color), without_people(each.labels)), False, each.flow)
        for each in pictures
    ]


def osd_example(sources: Sources, has_depth: bool, held_out: bool, seed: int) -> Example:
    """Return an example from OSD. Low seeds give its stills' plain variants, high ones collages."""
    stills = sources.real_stills(held_out)
    variant, index = divmod(seed, len(stills))
    if variant < len(PLAIN_VARIANTS):
        still = varied(stills[index], *PLAIN_VARIANTS[variant])
    else:
        still = collage(stills, np.random.default_rng(seed))
    return _example(still, has_depth)._replace(weight=OSD_WEIGHT)


def photo_examples(sources: Sources, name: str) -> list[Example]:
    """Return the examples of some views of a real room, without its depth."""
    rng, photo = np.random.default_rng(list(name.encode())), read_photo(sources, name)
    stills = [film_photo(photo, rng, 1, ZOOM)[0] for _ in range(PHOTO_VIEWS)]
    examples = (_example(Labelled(f, without_people(labels)), False) for f, labels in stills)
    return [each._replace(weight=PHOTO_WEIGHT, has_room_parts=False) for each in examples]


def without_people(labels: np.ndarray) -> np.ndarray:
    """Return a picture's labels with negative ones for people, who count as part of the room."""
    return np.where((labels >= FIRST_PERSON) & (labels != UNKNOWN), -labels.astype(int), labels)


def true_overlaps(segmentation: Segmentation, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an example's `overlaps` and `is_object`, given the frame's true labels."""
    patches, stride = segmentation.patches, segmentation.grid.stride
    cells = labels[::stride, ::stride][: patches.shape[0], : patches.shape[1]]
    known = cells != UNLABELLED
    values, truth = np.unique(cells[known], return_inverse=True)
    overlaps = np.zeros((len(segmentation.graph.regions), max(len(values), 1)), np.float32)
    np.add.at(overlaps, (patches[known], truth), 1)
    return overlaps, values > 0 if len(values) else np.zeros(1, bool)


def _example(still: Labelled, has_depth: bool, flow: Flow | None = None) -> Example:
    frame, labels = still
    grid = make_grid(frame if has_depth else Frame(frame.color))
    planes = network_input(grid) if has_depth else color_input(grid.color, flow)
    segmentation = segment(grid)
    contrast = find_contrast(grid.color, Config().saliency)
    patches = segmentation.patches
    ranks = rank_patches(segmentation.graph, patches)
    saliency, segmentation = fuse_saliency(contrast, ranks, segmentation)
    segmentation = with_votes(segmentation, _network("", has_depth).run(planes))
    blobs = find_blobs(saliency, contrast, segmentation, Config().proposals)
    without_images = segmentation._replace(grid=None, patches=None)  # type: ignore[arg-type]
    return Example(without_images, blobs.astype(np.float16), *true_overlaps(segmentation, labels))
