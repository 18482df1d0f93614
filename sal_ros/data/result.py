"""What `Discovery.process` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from sal_ros.data.candidate import Candidate, View
from sal_ros.data.close_up import CloseUp, close_up
from sal_ros.data.frame import Frame
from sal_ros.data.privacy import PEOPLE_MARGIN, Privacy, blanked, widened
from sal_ros.data.proposal import Proposal
from sal_ros.errors import InputError
from sal_ros.geometry.poses import Pose


@dataclass(frozen=True, eq=False)
class Result:
    """One frame's findings. They are the caller's own: editing them changes nothing else.

    Attributes:
        frame: The input, with its name and stamp filled in, and its depth moved onto the colour.
        labels: HxW int32: the id of the object at each pixel, 0 for none.
        proposals: Best first; they overlap.
        views: Views that a recogniser has not been offered yet.
        retired: Candidates that leave memory now, and should be stored.
        withdrawn: The ids of those that were candidates, and by now are thought to be none.
        is_pose_given: Whether `pose` is the frame's own.
        correction: Metres by which this frame has moved the map, at a jump or a closed loop.
        timings: Seconds per stage.
        warnings: What is wrong with the settings for this scene or with the poses, while it is.
    """

    frame: Frame
    labels: np.ndarray
    proposals: list[Proposal]
    is_pose_given: bool
    warnings: tuple[str, ...]
    _pose: Pose | None = field(repr=False)
    _grid_saliency: Callable[[], np.ndarray] = field(repr=False)
    _people: Callable[[], np.ndarray | None] = field(repr=False)
    views: list[View] = field(default_factory=list)
    retired: list[Candidate] = field(default_factory=list)
    withdrawn: list[int] = field(default_factory=list)
    correction: float = 0.0
    timings: dict[str, float] = field(default_factory=dict)
    _privacy: Privacy = field(default=Privacy(), repr=False)

    @cached_property
    def pose(self) -> np.ndarray | None:
        """The 4x4 camera-to-world pose, given or estimated. Unrelated stills have none."""
        return self._pose.matrix.copy() if self._pose else None

    @property
    def world_frame(self) -> str | None:
        """The name of the coordinate frame that `pose` leads to."""
        return self._pose.world.name if self._pose else None

    @property
    def objects(self) -> list[Proposal]:
        """The best proposals that don't overlap, best first. Each has an id."""
        return [proposal for proposal in self.proposals if proposal.id]

    def close_up(self, id: int) -> CloseUp:
        """One of the objects with all that this frame shows of it, for a grasp planner."""
        for found in self.objects:
            if found.id == id:
                return close_up(self.frame, found.mask, found.box, self.pose, self.world_frame)
        raise InputError(f"{id} is none of the objects of frame {self.frame.name}. Choose another.")

    @cached_property
    def hidden(self) -> np.ndarray | None:
        """HxW bool: the pixels that no stored frame shows, or None if there are none.

        They are ignored, are not known to be in the workspace, or show a detected person.
        """
        hidden = self._privacy.hidden(self.frame, self._pose, self.labels)
        if (cells := self._people()) is None:
            return hidden
        people = cv2.resize(cells.view(np.uint8), self.labels.shape[::-1]).view(bool)
        people |= widened(people, self.frame, PEOPLE_MARGIN) & (self.labels == 0)
        return people if hidden is None else people | hidden

    def blanked_color(self) -> np.ndarray:
        """Return a copy of the frame's colour image in which the `hidden` pixels are grey."""
        return blanked(self.frame.color, self.hidden)

    @cached_property
    def saliency(self) -> np.ndarray:
        """HxW float32, from 0 to 1."""
        return cv2.resize(self._grid_saliency(), self.labels.shape[::-1])
