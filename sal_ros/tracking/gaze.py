"""Roughly where a camera without depth is looking, by adding up the image's shifts."""

from typing import NamedTuple

import numpy as np

LOST_TRAVEL = 60.0  # cells that a frame of unknown motion counts for


class Gaze(NamedTuple):
    """In cells of an endless panorama."""

    x: float = 0.0
    y: float = 0.0
    travel: float = 0.0  # the length of its path, with which its error grows

    def moved(self, shift: np.ndarray | None, shape: tuple[int, ...]) -> "Gaze":
        if shift is None:
            return self._replace(travel=self.travel + LOST_TRAVEL)
        middle = np.array([shape[1], shape[0]]) / 2
        dx, dy = (middle - shift[:, :2] @ middle - shift[:, 2]).tolist()
        return Gaze(self.x + dx, self.y + dy, self.travel + float(np.hypot(dx, dy)))

    def at(self, cell: np.ndarray) -> "Gaze":
        """The direction of a cell (x, y) in the current image."""
        return Gaze(self.x + cell[0], self.y + cell[1], self.travel)
