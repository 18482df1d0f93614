"""Small integers that stand for coordinate frames in the object table."""

from collections.abc import Iterable

import numpy as np

from sal_ros.geometry.poses import CoordinateFrame

NOWHERE = 0  # the code of an object that has no place


class WorldCodes:
    """Gives each coordinate frame a code from 1 upwards. A code says nothing about its frame."""

    def __init__(self, worlds: Iterable[CoordinateFrame] = ()) -> None:
        self._codes = {world: code for code, world in enumerate(worlds, 1)}

    def code_of(self, world: CoordinateFrame, in_use: np.ndarray) -> int:
        """Return a coordinate frame's code, and assign one if the frame is new.

        Odometry starts a frame whenever it loses track, so a long run may have very many. Whenever
        a code is assigned, the estimated frames whose codes are not `in_use` are forgotten.
        """
        if world not in self._codes:
            code, kept = max(self._codes.values(), default=NOWHERE) + 1, set(in_use.tolist())
            self._codes = {
                each: own
                for each, own in self._codes.items()
                if own in kept or not each.is_estimated
            }
            self._codes[world] = code
        return self._codes[world]

    def by_code(self) -> dict[int, CoordinateFrame]:
        """Return the known frames by their codes."""
        return {code: world for world, code in self._codes.items()}

    def are_given(self, codes: np.ndarray) -> np.ndarray:
        """Tell which codes stand for a frame of given poses, and not one of our own odometry."""
        given = [code for world, code in self._codes.items() if not world.is_estimated]
        return (codes[:, None] == given).any(axis=1)

    def copy(self) -> "WorldCodes":
        """Return a copy that later changes do not reach."""
        twin = WorldCodes()
        twin._codes = {**self._codes}
        return twin
