"""Works on label images by their runs of one value, which are far fewer than their pixels."""

from collections.abc import Iterator

import numpy as np


class LabelRuns:
    """An HxW label image as runs within its rows.

    Attributes:
        ids: The values that occur, in order and with 0 first even if it does not occur.
    """

    def __init__(self, image: np.ndarray) -> None:
        is_start = np.ones(image.shape, bool)
        np.not_equal(image[:, 1:], image[:, :-1], out=is_start[:, 1:])
        self._image, self._starts = image, np.flatnonzero(is_start)
        self._lengths = np.diff(self._starts, append=image.size)
        self.ids = np.union1d(0, values := image.ravel()[self._starts])
        self._numbers = np.searchsorted(self.ids, values)

    def replaced(self, values: np.ndarray) -> np.ndarray:
        """Return the image with `values[n]` in place of each `ids[n]`."""
        return np.repeat(values[self._numbers], self._lengths).reshape(self._image.shape)

    def windows(self) -> Iterator[tuple[int, tuple[slice, slice]]]:
        """Yield each id but 0 with the rows and columns of its bounding box."""
        rows, lefts = np.divmod(self._starts, self._image.shape[1])
        for number, id in enumerate(self.ids[1:].tolist(), 1):
            own = np.flatnonzero(self._numbers == number)
            left, right = lefts[own].min(), (lefts[own] + self._lengths[own]).max()
            yield id, np.s_[int(rows[own[0]]) : int(rows[own[-1]]) + 1, int(left) : int(right)]
