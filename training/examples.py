"""Labelled frames, reduced to what fitting needs: the patch graph and each patch's truth."""

import functools
from typing import NamedTuple

import numpy as np

from sal_ros import Config, Frame
from sal_ros.grid.grid import make_grid
from sal_ros.proposals.network import load_network, network_input
from sal_ros.proposals.votes import with_votes
from sal_ros.saliency.attention import find_blobs, find_contrast, fuse_saliency
from sal_ros.saliency.patch_ranking import rank_patches
from sal_ros.segmentation.segment import Segmentation, segment
from sal_ros.simulation.shots import piled_still, random_still, room_stills
from training.collages import UNLABELLED, Labelled, collage, varied
from training.sources import Sources

PLAIN_VARIANTS = [(zoom, mirror) for zoom in (1.0, 0.8, 1.25) for mirror in (False, True)]
ROOM_VIEWS, CLOSE_VIEWS, PILED_VIEWS = 6, 3, 2  # to a seed

_network = functools.cache(load_network)


class Example(NamedTuple):
    segmentation: Segmentation  # without its images
    blobs: np.ndarray  # float16, to save memory
    overlaps: np.ndarray  # patches x true regions, in cells; unlabelled cells count for none
    is_object: np.ndarray  # for each true region
    is_real: bool


def simulated_stills(sources: Sources, seed: int) -> list[Labelled]:
    shots = list(room_stills(seed, ROOM_VIEWS, sources.assets))
    shots += [random_still(CLOSE_VIEWS * seed + n, sources.assets) for n in range(CLOSE_VIEWS)]
    shots += [piled_still(PILED_VIEWS * seed + n, sources.assets) for n in range(PILED_VIEWS)]
    return [Labelled(shot.frame, shot.labels) for shot in shots]


def simulated_examples(sources: Sources, has_depth: bool, seed: int) -> list[Example]:
    return [_example(still, has_depth, is_real=False) for still in simulated_stills(sources, seed)]


def real_example(sources: Sources, has_depth: bool, held_out: bool, seed: int) -> Example:
    """The first seeds give each frame's plain variants, and the later ones collages."""
    stills = sources.real_stills(held_out)
    variant, index = divmod(seed, len(stills))
    if variant < len(PLAIN_VARIANTS):
        return _example(varied(stills[index], *PLAIN_VARIANTS[variant]), has_depth, is_real=True)
    return _example(collage(stills, np.random.default_rng(seed)), has_depth, is_real=True)


def _example(still: Labelled, has_depth: bool, is_real: bool) -> Example:
    frame, labels = still
    grid = make_grid(frame if has_depth else Frame(frame.color))
    segmentation = segment(grid)
    contrast = find_contrast(grid.color, Config().saliency)
    patches = segmentation.patches
    ranks = rank_patches(segmentation.graph, patches)
    saliency, segmentation = fuse_saliency(contrast, ranks, segmentation)
    segmentation = with_votes(segmentation, _network("").run(network_input(grid)))
    blobs = find_blobs(saliency, contrast, segmentation, Config().proposals)
    cells = labels[:: grid.stride, :: grid.stride][: patches.shape[0], : patches.shape[1]]
    known = cells != UNLABELLED
    values, truth = np.unique(cells[known], return_inverse=True)
    overlaps = np.zeros((len(segmentation.graph.regions), len(values)), np.float32)
    np.add.at(overlaps, (patches[known], truth), 1)
    light = segmentation._replace(grid=None, patches=None)  # type: ignore[arg-type]
    return Example(light, blobs.astype(np.float16), overlaps, values > 0, is_real)
