"""Computes saliency by graph-regularised sparse reconstruction (Huo et al. 2016)."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from sal_ros.config import SaliencyConfig
from sal_ros.saliency.feature_sign import graph_sparse_codes
from sal_ros.saliency.maps import focused, normalized
from sal_ros.saliency.photo import Photo
from sal_ros.saliency.superpixels import Superpixels

SCALES = (50, 100, 150, 200, 250, 300)  # superpixels
SPARSITY = 0.01  # the weight of the codes' L1 norm
SMOOTHNESS = 0.02  # the weight of the graph term
SIMILARITY = 0.02  # the squared feature distance at which a link has fallen to 1/e
SWEEPS = 3  # passes over all codes; the map has settled by then
LAB_RANGE = 50.0  # levels that count as much as the whole range of R, G or B
DETAIL_WEIGHT = 0.3  # Detail tells an object in focus from a background of the same colour.
SAME_COLOR = 14.0  # Lab levels
# A background colour needs this share of the border that an even spread would give it.
LEAST_BORDER_SHARE = 0.5
SPREAD = 0.25  # the sigma of the fade around the object, as a share of the image's sides


def sparse(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    """Return an RGB image's saliency from 0 to 1, as the error of rebuilding it from its border."""
    photo = Photo(rgb)
    errors = [_error_map(photo, Superpixels(photo.lab, count)) for count in SCALES]
    return photo.restored(focused(np.mean(errors, axis=0), SPREAD))


def clean_border(superpixels: Superpixels) -> np.ndarray:
    """Return the indices of the border's superpixels, except those with mainly interior colours."""
    border = np.flatnonzero(superpixels.on_border)
    alike = np.exp(-((cdist(superpixels.colors[border], superpixels.colors) / SAME_COLOR) ** 2))
    shares = alike @ superpixels.on_border / alike.sum(axis=1)
    return border[shares >= min(LEAST_BORDER_SHARE * superpixels.on_border.mean(), shares.max())]


def _error_map(photo: Photo, superpixels: Superpixels) -> np.ndarray:
    detail = np.abs(cv2.Laplacian(photo.lab[..., 0], -1))
    features = np.column_stack(
        [
            superpixels.means(photo.rgb) / 255,
            superpixels.colors / LAB_RANGE + (0, 0.5, 0.5),
            DETAIL_WEIGHT * normalized(np.sqrt(superpixels.means(detail))),
            superpixels.places,
            np.ones(len(superpixels)),  # Without it, unit length would make dark and light alike.
        ]
    )
    similarities = np.exp(-cdist(features, features, "sqeuclidean") / SIMILARITY)
    weights = SMOOTHNESS * similarities * superpixels.touching
    samples = features / np.linalg.norm(features, axis=1, keepdims=True)
    atoms = samples[clean_border(superpixels)]
    codes = graph_sparse_codes(samples, atoms, weights, SPARSITY, SWEEPS)
    return superpixels.painted(normalized(np.linalg.norm(samples - codes @ atoms, axis=1)))
