"""Computes VOCUS2's segment-based maps, which paint each proposal with its mean saliency."""

import dataclasses

import cv2
import numpy as np

from sal_ros.config import SaliencyConfig
from sal_ros.saliency.blobs import blob_coverage
from sal_ros.saliency.maps import normalized, resized, shrunk
from sal_ros.saliency.mean_shift import mean_shift_segments
from sal_ros.saliency.photo import WORKING_PIXELS
from sal_ros.saliency.vocus2_fast import vocus2_fast

MOST_SEEDS = 16
LEAST_COVERAGE = 0.3  # the share of a segment that a blob must cover to take it into its proposal
MOST_OVERLAP = 0.5  # intersection over union with a better proposal


def vocus2_segments(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    """Return an RGB image's saliency from 0 to 1, made uniform within each proposal."""
    small = shrunk(rgb, WORKING_PIXELS)
    biased = dataclasses.replace(config, center_bias=config.segments_center_bias)
    segments = mean_shift_segments(small)
    saliency = resized(vocus2_fast(small, biased), segments.shape, cv2.INTER_AREA)
    areas = np.bincount(segments.ravel())
    proposals = blob_coverage(saliency, segments, len(areas), MOST_SEEDS) >= LEAST_COVERAGE
    proposals = proposals[proposals.any(axis=1)]
    scores = proposals @ np.bincount(segments.ravel(), saliency.ravel()) / (proposals @ areas)
    kept = suppress_non_maxima(proposals, scores, areas)
    values = (proposals[kept] * scores[kept, None]).max(axis=0, initial=0)
    return normalized(resized(values.astype(np.float32).take(segments), rgb.shape))


def suppress_non_maxima(proposals: np.ndarray, scores: np.ndarray, areas: np.ndarray) -> list[int]:
    """Return the indices of the PxN proposals that overlap no better one much, best first."""
    shared = proposals * areas @ proposals.T
    overlaps = shared / (np.add.outer(shared.diagonal(), shared.diagonal()) - shared)
    kept: list[int] = []
    for proposal in np.argsort(-scores, kind="stable"):
        if (overlaps[proposal, kept] <= MOST_OVERLAP).all():
            kept.append(proposal)
    return kept
