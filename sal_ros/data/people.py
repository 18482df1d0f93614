"""Finds the cells of the grid that show people, so that stored frames can leave them out."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.network_prediction import NetworkPrediction
from sal_ros.geometry.optical_flow import Flow


class PeopleRules(NamedTuple):
    """A person is a connected region of possible cells that has enough sure ones."""

    sure: float = 0.75  # probability from which a cell is sure
    possible: float = 0.25  # probability from which a cell is possible
    fewest_sure: int = 40  # cells
    reach: int = 12  # cells by which a person may have outrun the optical flow


PEOPLE = PeopleRules()


@dataclass(frozen=True, eq=False)
class People:
    """The people in a detected frame. The mask is computed only when it is asked for."""

    shape: tuple[int, ...]  # height and width of the grid
    log_odds: np.ndarray | None  # from the built-in network, at any resolution
    prediction: NetworkPrediction | None  # from the pretrained networks

    @cached_property
    def _cells(self) -> np.ndarray | None:
        chances = self.prediction.person if self.prediction else None
        if self.log_odds is not None and (self.prediction or self.log_odds.max() > 0):
            own = cv2.resize(0.5 + np.tanh(self.log_odds / 2) / 2, self.shape[::-1])
            chances = own if chances is None else np.maximum(own, chances)
        if chances is None:
            return None
        count, regions = cv2.connectedComponents((chances > PEOPLE.possible).view(np.uint8))
        is_person = np.bincount(regions[chances > PEOPLE.sure], None, count) >= PEOPLE.fewest_sure
        if not is_person.any():
            return None
        cells = is_person[np.asarray(regions, np.intp)]
        # A warped prediction may lag behind a person even where the flow seems sound.
        return _with_nearby(cells, np.ones_like(cells)) if self.prediction else cells

    def cells(self, flow: Flow | None = None) -> np.ndarray | None:
        """Return a mask on the grid, or None if nobody was detected.

        With a `flow`, the mask is for the later frame that it leads to. Limbs are often too fast
        for the flow, so the mask keeps their old place and whatever has changed near them.
        """
        if self._cells is None or flow is None:
            return self._cells
        both = self._cells | flow.warp(self._cells.view(np.uint8)).view(bool)
        return _with_nearby(both, ~(flow.is_explained & flow.keeps_color))


def _with_nearby(cells: np.ndarray, has_changed: np.ndarray) -> np.ndarray:
    near = cv2.dilate(cells.view(np.uint8), np.ones((2 * PEOPLE.reach + 1,) * 2, np.uint8))
    return cells | (near.view(bool) & has_changed)
