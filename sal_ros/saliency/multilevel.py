"""Computes saliency by Shu and Shu's ranking on a graph with three levels of blur."""

import cv2
import numpy as np
import scipy.linalg

from sal_ros.config import SaliencyConfig
from sal_ros.saliency.maps import normalized, otsu_level
from sal_ros.saliency.photo import Photo
from sal_ros.saliency.pixel_walk import TWO_HOPS, walk
from sal_ros.saliency.ranking import (
    border_clique,
    link_weights,
    relevance,
    unlike_all,
    within_two_hops,
)
from sal_ros.saliency.superpixels import Superpixels

BLUR_WINDOWS = (5, 55)  # pixels, for the second and the third level
BLUR_SIGMA = 15.0
LEVELS = 1 + len(BLUR_WINDOWS)
TIE = 5.0  # the weight between the copies of one superpixel
# This share of the border, the most like the rough foreground, is not used as queries.
DROPPED_SHARE = 0.25


def multilevel(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    """Return an RGB image's saliency from 0 to 1, ranked from a border cleaned of foreground."""
    photo = Photo(rgb)
    superpixels = Superpixels(photo.lab)
    count = len(superpixels)
    # Queries and ranks are on the sharp level. The blurred levels only spread the ranks.
    matrix = relevance(level_graph(photo.lab, superpixels))[:count, :count]
    rough = unlike_all(matrix @ superpixels.sides)
    trusted = accurate_background(superpixels.means(photo.rgb), superpixels.on_border, rough)
    cleaned = unlike_all(matrix @ (superpixels.sides & trusted[:, None]))
    # A quarter is dropped even from a border that is all background, so the rough map counts too.
    unlike_border = np.sqrt(rough * cleaned)
    ranks = normalized(matrix @ (unlike_border > otsu_level(unlike_border)))
    painted = superpixels.painted(ranks)
    return photo.restored(painted * walk(photo.lab, painted, TWO_HOPS))


def level_graph(lab: np.ndarray, superpixels: Superpixels) -> np.ndarray:
    """Return the weights between all levels' copies of the superpixels, the sharp level first."""
    levels = [lab, *(cv2.GaussianBlur(lab, (side, side), BLUR_SIGMA) for side in BLUR_WINDOWS)]
    colors = np.vstack([superpixels.means(level) for level in levels])
    near = within_two_hops(superpixels.touching)
    ring = within_two_hops(superpixels.touching | border_clique(superpixels))
    links = scipy.linalg.block_diag(ring, near, near)
    ties = np.kron(1 - np.eye(LEVELS), np.eye(len(superpixels)))
    return link_weights(colors, links) + TIE * ties


def accurate_background(colors: np.ndarray, on_border: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """Return which superpixels are on the border and unlike the foreground of a rough map."""
    foreground = rough >= otsu_level(rough)
    distances = np.linalg.norm(colors - colors[foreground].mean(axis=0), axis=1)
    return on_border & (distances >= np.quantile(distances[on_border], DROPPED_SHARE))
