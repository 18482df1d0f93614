"""Improves a prior saliency map with an extreme learning machine (Zhang, Li and Lu 2016)."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist, squareform

from sal_ros.saliency.maps import normalized
from sal_ros.saliency.photo import Photo
from sal_ros.saliency.superpixels import Superpixels
from sal_ros.saliency.texture import PATTERNS, local_binary_patterns

SCALES = (100, 150, 200, 250)  # superpixels
LAB_RANGE = 25.0  # levels that count as much as the whole range of R, G or B
CLEARLY_SALIENT = 1.5  # times the prior's mean
RIDGE = 1.0  # strong, so that the machine overrules the prior's mistakes and does not learn them
PRIOR_SHARE = 0.3  # the prior's weight in the result; it knows positions, and the features do not


def elm(rgb: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Return an improved version of any saliency map of the image, HxW float32 from 0 to 1."""
    photo = Photo(rgb)
    return photo.restored(Machine(photo).improved(photo.cropped(prior)))


class Machine:
    """A kernel ELM for each scale of a photo. The hidden layers are fixed, so priors share them."""

    def __init__(
        self, photo: Photo, scales: Sequence[int] = SCALES, cues: Sequence[np.ndarray] = ()
    ) -> None:
        """Compute the kernels. `cues` are maps of the photo that serve as further features."""
        patterns = local_binary_patterns(photo.rgb)
        self._scales = []
        for count in scales:
            superpixels = Superpixels(photo.lab, count)
            texture = superpixels.histograms(patterns, PATTERNS) / superpixels.areas[:, None]
            features = [
                superpixels.means(photo.rgb) / 255,
                superpixels.colors / LAB_RANGE,
                np.sqrt(texture),  # The root makes the distance Hellinger's.
                *map(superpixels.means, cues),
            ]
            self._scales.append((superpixels, radial_kernel(np.column_stack(features))))

    def improved(self, prior: np.ndarray) -> np.ndarray:
        """Train on a prior map of the photo, and return the improved map, from 0 to 1."""
        scores = [
            superpixels.painted(classify(kernel, _targets(superpixels, prior)))
            for superpixels, kernel in self._scales
        ]
        learned = normalized(np.mean(scores, axis=0))
        return normalized((1 - PRIOR_SHARE) * learned + PRIOR_SHARE * prior)


def radial_kernel(features: np.ndarray) -> np.ndarray:
    """Return the NxN Gaussian kernel of NxF features, scaled by their mean squared distance."""
    distances = squareform(pdist(features, "sqeuclidean"))
    return np.exp(-distances / (distances.mean() or 1))


def classify(kernel: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Score all nodes from -1 to 1, given targets of 1, -1, or 0 for a node that is no sample."""
    known = np.flatnonzero(targets)
    _, classes, sizes = np.unique(targets[known], return_inverse=True, return_counts=True)
    ridges = RIDGE * 2 * sizes[classes] / len(known)  # Both classes get the same total weight.
    output_weights = np.linalg.solve(kernel[np.ix_(known, known)] + np.diag(ridges), targets[known])
    return np.clip(kernel[:, known] @ output_weights, -1, 1)


def _targets(superpixels: Superpixels, prior: np.ndarray) -> np.ndarray:
    values, mean = superpixels.means(prior), prior.mean()
    positive = values >= min(CLEARLY_SALIENT * mean, values.max())
    negative = (values < mean) | superpixels.on_border
    return np.select([positive, negative], [1.0, -1.0])
