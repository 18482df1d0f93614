"""What `Discovery.process` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from sal_ros.data.candidate import Candidate, View
from sal_ros.data.close_up import CloseUp, close_ups
from sal_ros.data.frame import Frame
from sal_ros.data.privacy import PEOPLE_MARGIN, Privacy, blanked, widened
from sal_ros.data.proposal import Proposal
from sal_ros.errors import InputError
from sal_ros.geometry.box import Supports
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import Pose


@dataclass(frozen=True, eq=False)
class Result:
    """What `Discovery.process` has found in one frame. Editing it changes nothing else.

    Attributes:
        frame: The input, with its name and stamp filled in, and its depth registered to the colour.
        labels: An HxW int32 image with the id of the object at each pixel, or 0 for none.
        proposals: Masks that may be objects, best first. They overlap; `objects` do not.
        is_pose_given: Whether `pose` came with the frame, rather than being estimated.
        warnings: Current problems, such as settings that do not suit the scene or stalled poses.
        views: New views of candidates, each reported once, for a recogniser to name.
        retired: Candidates whose views and full clouds leave memory now, and should be saved.
        withdrawn: The ids of former candidates that are no longer thought to be objects.
        correction: Metres by which this frame has moved the map, at a pose jump or a closed loop.
        timings: The seconds that each stage took, by the stage's name.
        estimated_camera: The intrinsics as estimated so far, for a detected frame that has none.
        is_propagated: Whether the masks were moved here from an earlier frame, and not detected.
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
    estimated_camera: Camera | None = None
    is_propagated: bool = False
    _supports: Supports | None = field(default=None, repr=False)
    # For objects that a user has merged, the id of the whole; for rejected ones, 0.
    _corrected_ids: dict[int, int] = field(default_factory=dict, repr=False)
    _rough_pose: Pose | None = field(default=None, repr=False)
    _privacy: Privacy = field(default=Privacy(), repr=False)

    @cached_property
    def pose(self) -> np.ndarray | None:
        """The 4x4 camera-to-world pose, given or estimated from depth. Stills have none."""
        return self._pose.matrix.copy() if self._pose else None

    @property
    def world_frame(self) -> str | None:
        """The name of the coordinate frame that `pose` leads to."""
        return self._pose.world.name if self._pose else None

    @cached_property
    def rough_pose(self) -> np.ndarray | None:
        """The 4x4 pose from colour alone, for a detected frame that has no `pose`.

        Its unit of length is unknown if `rough_world_frame` begins with "sal_ros_unscaled_".
        """
        return self._rough_pose.matrix.copy() if self._rough_pose else None

    @property
    def rough_world_frame(self) -> str | None:
        """The name of the coordinate frame that `rough_pose` leads to."""
        return self._rough_pose.world.name if self._rough_pose else None

    @property
    def objects(self) -> list[Proposal]:
        """The best proposals that don't overlap, best first. Each has an id."""
        return [proposal for proposal in self.proposals if proposal.id]

    def close_ups(self) -> list[CloseUp]:
        """Return each object's mask, dense cloud, box and support, as for picking.

        The best come first, and those without depth last. They need not be candidates yet. Objects
        that a user has merged are one, and rejected ones are left out.
        """
        rejected = {id for id, whole in self._corrected_ids.items() if not whole}
        return [
            each._replace(rests_on=None) if each.rests_on in rejected else each
            for each in self._close_ups.values()
            if each.id not in rejected
        ]

    def close_up(self, id: int) -> CloseUp:
        """Return one of `close_ups`.

        Raises InputError if `id` is not among `objects`, or if the frame has no depth on it.
        """
        name = self.frame.name
        if not (seen := self._close_ups.get(self._corrected_ids.get(id) or id)):
            raise InputError(f"{id} is none of the objects of frame {name}. Choose another.")
        if not seen.box:
            raise InputError(f"Frame {name} has no depth on that object. Try a later one.")
        return seen

    @cached_property
    def _close_ups(self) -> dict[int, CloseUp]:
        objects: dict[int, list[Proposal]] = {}
        for found in self.objects:
            objects.setdefault(self._corrected_ids.get(found.id) or found.id, []).append(found)
        seen = close_ups(self.frame, self.blanked_color(), objects, self._supports)
        if pose := self._pose:
            seen = [each.transformed(pose.matrix, pose.world.name) for each in seen]
        return {each.id: each for each in seen}

    @cached_property
    def hidden(self) -> np.ndarray | None:
        """An HxW mask of the pixels that are blanked in stored frames, or None if none are.

        These pixels are ignored, are not known to be in the workspace, or show a detected person.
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
        """The HxW float32 saliency map, from 0 to 1."""
        return cv2.resize(self._grid_saliency(), self.labels.shape[::-1])
