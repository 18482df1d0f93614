"""Fuses contrast saliency with graph saliency, and finds the salient blobs."""

import dataclasses
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.config import ProposalsConfig, SaliencyConfig
from sal_ros.detection.segmentation.segment import Segmentation
from sal_ros.runtime.kernel import kernel
from sal_ros.saliency.blobs import blob_coverage
from sal_ros.saliency.maps import normalized, resized
from sal_ros.saliency.methods import find_method
from sal_ros.saliency.vocus2_fast import octave_contrasts, sum_octaves, vocus2_fast

CELLS_PER_PIXEL = 0.5  # The sigmas are set for 640x480, and the grid is about half that.


class Contrast(NamedTuple):
    """Saliency from the colour image alone."""

    map: np.ndarray  # the saliency on the grid, from 0 to 1
    octaves: list[np.ndarray]  # VOCUS2's contrast for each octave, the finest first


def find_contrast(rgb: np.ndarray, config: SaliencyConfig) -> Contrast:
    """Compute the saliency of the grid's RGB image with the configured method."""
    center, surround = (CELLS_PER_PIXEL * s for s in (config.center_sigma, config.surround_sigma))
    octaves = octave_contrasts(rgb, center, surround)
    method = find_method(config.method)
    if method is vocus2_fast:
        return Contrast(resized(normalized(sum_octaves(octaves)), rgb.shape), octaves)
    on_grid = dataclasses.replace(config, center_sigma=center, surround_sigma=surround)
    return Contrast(method(rgb, on_grid), octaves)


def fuse_saliency(
    contrast: Contrast, ranks: np.ndarray, segmentation: Segmentation
) -> tuple[np.ndarray, Segmentation]:
    """Return contrast plus the patches' ranks as a map from 0 to 1, and the segmentation.

    The regions of the returned segmentation hold the sums of both kinds of saliency.
    """
    patches, graph = segmentation.patches, segmentation.graph
    fused, totals = _add_ranks(contrast.map.ravel(), ranks, patches.ravel())
    graph = graph.with_sums(contrast_saliency=totals, graph_saliency=ranks * graph.regions["area"])
    return normalized(fused.reshape(patches.shape)), segmentation._replace(graph=graph)


def find_blobs(
    saliency: np.ndarray, contrast: Contrast, segmentation: Segmentation, config: ProposalsConfig
) -> np.ndarray:
    """Grow blobs in the fused map and the fine octaves. Return blobs x patches covered shares."""
    maps = contrast.octaves[: config.blob_octaves]
    if config.fused_blobs:
        # Shrinking and blurring turns the patches' plateaus into hills with one maximum each.
        maps = [cv2.pyrDown(cv2.pyrDown(saliency)), *maps]
    patch_count = len(segmentation.graph.regions)
    blobs = [
        blob_coverage(each, segmentation.patches, patch_count, config.blob_seeds) for each in maps
    ]
    return np.vstack([np.empty((0, patch_count), np.float32), *blobs])


@kernel
def _add_ranks(
    contrast: np.ndarray, ranks: np.ndarray, patches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's contrast plus its patch's rank, and each patch's total contrast."""
    fused, totals = np.empty_like(contrast), np.zeros(len(ranks))
    for cell in range(len(patches)):
        patch = np.uint32(patches[cell])
        fused[cell] = contrast[cell] + ranks[patch]
        totals[patch] += contrast[cell]
    return fused, totals
