"""Counts and explains the frames of a bag for which TF has no pose."""

from sal_ros.errors import InputError
from sal_ros.io.messages.capture import Capture
from sal_ros.io.messages.tf import PoseBuffer
from sal_ros.io.source import Source

FACT = "without pose"


class PoseCoverage:
    """Keeps a source's facts about missing poses up to date during one pass through it.

    The facts are updated at every frame, because the pass may stop at any of them.
    """

    def __init__(self, source: Source, poses: PoseBuffer) -> None:
        self._source, self._poses, self._world = source, poses, source.options.world_frame
        self._has_any_pose = False
        self._cause = ""  # of the first frame without one
        self._frames = self._unposed = 0
        source.facts.pop(FACT, None)

    def see(self, capture: Capture) -> None:
        """Note whether a frame has a pose. Call this for every frame, selected or not."""
        self._has_any_pose |= capture.pose is not None
        if self._world and not self._has_any_pose and not self._cause:
            self._cause = self._explain(capture)

    def count(self, capture: Capture) -> None:
        """Count a frame that is used, and update the source's facts if any has lacked a pose."""
        self._frames += 1
        if self._world and capture.pose is None:
            self._cause = self._cause if self._unposed else self._explain(capture)
            self._unposed += 1
        if self._unposed:
            self._source.facts[FACT] = f"{self._unposed} of {self._frames} frames. {self._cause}"
            self._source.unposed_cause = self._cause

    def refuse_if_empty(self) -> None:
        """Raise an error if a world frame was given but no frame had a pose in it."""
        if self._cause and not self._has_any_pose:
            raise InputError(
                f"No frame has a pose in {self._world!r}. {self._cause} "
                "Or leave out --world-frame; the motion is then estimated."
            )

    def _explain(self, capture: Capture) -> str:
        if self._poses.known_until(self._world, capture.frame_id) is None:
            return f"TF does not lead to {capture.frame_id!r} at frame {capture.color.label}."
        return self._poses.explain_gap(self._world, capture.frame_id, capture.color.stamp_ns)
