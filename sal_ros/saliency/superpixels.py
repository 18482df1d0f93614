"""Provides superpixels with their colours, positions and adjacency."""

from functools import cached_property

import numpy as np

from sal_ros.runtime.group_sums import add_up
from sal_ros.runtime.kernel import kernel
from sal_ros.saliency.slic import slic

USUAL_COUNT = 200
COMPACTNESS = 20.0  # the Lab distance that counts as much as one superpixel's width


class Superpixels:
    """A division of an HxWx3 float32 Lab image into about `count` superpixels.

    `sides` is an Nx4 mask of those that touch the image's top, bottom, left and right side.
    """

    def __init__(self, lab: np.ndarray, count: int = USUAL_COUNT) -> None:
        self.labels = slic(lab, count, COMPACTNESS)
        self.areas = np.bincount(self.labels.ravel())
        self.colors = self.means(lab)
        rims = [self.labels[0], self.labels[-1], self.labels[:, 0], self.labels[:, -1]]
        self.sides = np.column_stack([np.bincount(rim, minlength=len(self)) > 0 for rim in rims])
        self.on_border: np.ndarray = self.sides.sum(axis=1) > 0

    def __len__(self) -> int:
        return len(self.areas)

    def means(self, image: np.ndarray) -> np.ndarray:
        """Return the mean of an HxW or HxWxC image over each superpixel, as N or NxC."""
        pixels = np.ascontiguousarray(image, np.float32).reshape(self.labels.size, -1)
        means = add_up(pixels, self.labels.ravel(), len(self)) / self.areas[:, None]
        return means.reshape(len(self), *image.shape[2:])

    def histograms(self, bins: np.ndarray, bin_count: int) -> np.ndarray:
        """Count each superpixel's pixels by their bin in the HxW `bins`, as N x `bin_count`."""
        cells = (self.labels * bin_count + bins).ravel()
        return np.bincount(cells, minlength=len(self) * bin_count).reshape(len(self), bin_count)

    def painted(self, values: np.ndarray) -> np.ndarray:
        """Return an HxW float32 map from one value per superpixel."""
        return values.astype(np.float32).take(self.labels)

    @cached_property
    def places(self) -> np.ndarray:
        """The centroids as shares of the image's height and width, Nx2."""
        pixels: np.ndarray = np.indices(self.labels.shape, np.float32)
        return (np.column_stack([self.means(axis) for axis in pixels]) + 0.5) / self.labels.shape

    @cached_property
    def touching(self) -> np.ndarray:
        """An NxN mask of the superpixels that share a side or a corner."""
        return _touching(self.labels, len(self))


@kernel
def _touching(labels: np.ndarray, count: int) -> np.ndarray:
    touching = np.zeros((count, count), np.bool_)
    for y in range(1, labels.shape[0]):
        for x in range(1, labels.shape[1]):
            here, left, above = labels[y, x], labels[y, x - 1], labels[y - 1, x]
            corner = labels[y - 1, x - 1]
            if not here == left == above == corner:
                touching[here, left] = touching[here, above] = touching[here, corner] = True
                touching[left, above] = touching[left, corner] = touching[above, corner] = True
    np.fill_diagonal(touching, False)
    return touching | touching.T
