"""Labelled frames, reduced to what fitting needs: the patch graph and each patch's truth."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sal_ros import Config, Frame
from sal_ros.grid.grid import make_grid
from sal_ros.io.images import read_image
from sal_ros.io.sources import open_source
from sal_ros.saliency.attention import find_blobs, find_contrast, fuse_saliency
from sal_ros.saliency.patch_ranking import rank_patches
from sal_ros.segmentation.segment import Segmentation, segment
from sal_ros.simulation.shots import random_still
from training.collages import UNLABELLED, Labelled, collage, varied

PLAIN_VARIANTS = [(zoom, mirror) for zoom in (1.0, 0.8, 1.25) for mirror in (False, True)]


class Example(NamedTuple):
    segmentation: Segmentation  # without its images
    blobs: np.ndarray  # float16, to save memory
    overlaps: np.ndarray  # patches x true regions, in cells; unlabelled cells count for none
    is_object: np.ndarray  # for each true region
    is_real: bool


def simulated_example(has_depth: bool, seed: int) -> Example:
    shot = random_still(seed)
    return _example(Labelled(shot.frame, shot.labels), has_depth, is_real=False)


def real_example(frame_set: Path, has_depth: bool, seed: int) -> Example:
    """The first seeds give each frame's plain variants, and the later ones collages."""
    stills = _read_stills(frame_set)
    variant, index = divmod(seed, len(stills))
    if variant < len(PLAIN_VARIANTS):
        return _example(varied(stills[index], *PLAIN_VARIANTS[variant]), has_depth, is_real=True)
    return _example(collage(stills, np.random.default_rng(seed)), has_depth, is_real=True)


@functools.cache
def _read_stills(frame_set: Path) -> list[Labelled]:
    frames = open_source(frame_set).frames()
    return [Labelled(frame, read_image(frame_set / f"labels/{frame.name}.png")) for frame in frames]


def _example(still: Labelled, has_depth: bool, is_real: bool) -> Example:
    frame, labels = still
    grid = make_grid(frame if has_depth else Frame(frame.color))
    segmentation = segment(grid)
    contrast = find_contrast(grid.color, Config().saliency)
    patches = segmentation.patches
    ranks = rank_patches(segmentation.graph, patches)
    saliency, segmentation = fuse_saliency(contrast, ranks, segmentation)
    blobs = find_blobs(saliency, contrast, segmentation, Config().proposals)
    cells = labels[:: grid.stride, :: grid.stride][: patches.shape[0], : patches.shape[1]]
    known = cells != UNLABELLED
    values, truth = np.unique(cells[known], return_inverse=True)
    overlaps = np.zeros((len(segmentation.graph.regions), len(values)), np.float32)
    np.add.at(overlaps, (patches[known], truth), 1)
    light = segmentation._replace(grid=None, patches=None)  # type: ignore[arg-type]
    return Example(light, blobs.astype(np.float16), overlaps, values > 0, is_real)
