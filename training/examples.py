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
from sal_ros.simulation.shots import piled_still, random_still, room_stills
from training.collages import UNLABELLED, Labelled, collage, varied
from training.pictures import FIRST_PERSON, UNKNOWN, Picture, first_person_pictures, room_pictures
from training.sources import Sources

PLAIN_VARIANTS = [(zoom, mirror) for zoom in (1.0, 0.8, 1.25) for mirror in (False, True)]
ROOM_VIEWS, CLOSE_VIEWS, PILED_VIEWS = 6, 3, 2  # stills per seed
ROOM_EVERY = 3  # Without depth, one seed in so many gives a room; the others a first-person clip.
STILL_EVERY = 4  # Without depth, one picture in so many is used without its optical flow.

_network = functools.cache(load_network)


class Example(NamedTuple):
    """A segmented frame with the true regions that each of its patches overlaps."""

    segmentation: Segmentation  # without its images
    blobs: np.ndarray  # float16, to save memory
    overlaps: np.ndarray  # patches x true regions, in cells; unlabelled cells count for none
    is_object: np.ndarray  # for each true region
    is_real: bool


def simulated_stills(sources: Sources, seed: int) -> list[Labelled]:
    """Return one seed's labelled RGB-D stills: of a room, of clutter and of piles."""
    shots = list(room_stills(seed, ROOM_VIEWS, sources.assets))
    shots += [random_still(CLOSE_VIEWS * seed + n, sources.assets) for n in range(CLOSE_VIEWS)]
    shots += [piled_still(PILED_VIEWS * seed + n, sources.assets) for n in range(PILED_VIEWS)]
    return [Labelled(shot.frame, shot.labels) for shot in shots]


def simulated_examples(sources: Sources, seed: int) -> list[Example]:
    """Return an example for each of one seed's simulated RGB-D stills."""
    return [_example(still, is_real=False) for still in simulated_stills(sources, seed)]


def real_example(sources: Sources, held_out: bool, seed: int) -> Example:
    """Return an example from OSD. Low seeds give its stills' plain variants, high ones collages."""
    stills = sources.real_stills(held_out)
    variant, index = divmod(seed, len(stills))
    if variant < len(PLAIN_VARIANTS):
        return _example(varied(stills[index], *PLAIN_VARIANTS[variant]), is_real=True)
    return _example(collage(stills, np.random.default_rng(seed)), is_real=True)


def color_examples(sources: Sources, seed: int) -> list[Example]:
    """Return examples without depth from one seed's simulated room or first-person clips."""
    make = room_pictures if seed % ROOM_EVERY == 0 else first_person_pictures
    pictures = make(sources, seed)
    pictures[::STILL_EVERY] = [each._replace(neighbour=None) for each in pictures[::STILL_EVERY]]
    return [color_example(each, is_real=False) for each in pictures]


def color_example(picture: Picture, is_real: bool) -> Example:
    """Return the example for a picture without depth. People count as part of the room."""
    is_person = (picture.labels >= FIRST_PERSON) & (picture.labels != UNKNOWN)
    labels = np.where(is_person, -picture.labels.astype(int), picture.labels)
    return _example(Labelled(Frame(picture.color), labels), is_real, picture.flow)


def _example(still: Labelled, is_real: bool, flow: Flow | None = None) -> Example:
    frame, labels = still
    grid, has_depth = make_grid(frame), frame.depth is not None
    planes = network_input(grid) if has_depth else color_input(grid.color, flow)
    segmentation = segment(grid)
    contrast = find_contrast(grid.color, Config().saliency)
    patches = segmentation.patches
    ranks = rank_patches(segmentation.graph, patches)
    saliency, segmentation = fuse_saliency(contrast, ranks, segmentation)
    segmentation = with_votes(segmentation, _network("", has_depth).run(planes))
    blobs = find_blobs(saliency, contrast, segmentation, Config().proposals)
    cells = labels[:: grid.stride, :: grid.stride][: patches.shape[0], : patches.shape[1]]
    known = cells != UNLABELLED
    values, truth = np.unique(cells[known], return_inverse=True)
    overlaps = np.zeros((len(segmentation.graph.regions), len(values)), np.float32)
    np.add.at(overlaps, (patches[known], truth), 1)
    without_images = segmentation._replace(grid=None, patches=None)  # type: ignore[arg-type]
    return Example(without_images, blobs.astype(np.float16), overlaps, values > 0, is_real)
