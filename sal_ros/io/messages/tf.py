"""Keeps the tree of coordinate frames that `/tf` and `/tf_static` describe."""

import re
from typing import Any

import numpy as np

from sal_ros.errors import InputError
from sal_ros.io.geometry.poses import is_pose, pose_matrix
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.messages.tf_link import Link

HISTORY = 10_000_000_000  # ns of /tf that are kept
MOST_FRAMES = 10_000
# The frames that a localiser places (REP 105), as in `odom`, `robot1/odom` and `odom_combined`.
_CORRECTED_FRAME = re.compile(r"(?<![a-z])(odom|odometry|map)(?![a-z])[^/]*$", re.IGNORECASE)
_BASE_FRAME = re.compile(r"(^|[/_])base_(link|footprint)$|(^|/)base$")


class PoseBuffer:
    """A buffer of TF messages, which looks up transforms between coordinate frames as tf2 does."""

    def __init__(self, history: int = HISTORY) -> None:
        self._history = history
        self._parents: dict[str, str] = {}
        self._fixed: dict[str, np.ndarray] = {}
        self._moving: dict[str, Link] = {}

    @property
    def frames(self) -> set[str]:
        """The names of all known coordinate frames."""
        return {*self._parents, *self._parents.values()}

    def add_message(self, message: Any, is_static: bool) -> None:
        """Add the transforms of a `tf2_msgs/TFMessage`, ignoring invalid ones as tf2 does."""
        for entry in message.transforms:
            parent, child = entry.header.frame_id, entry.child_frame_id
            self.add(parent, child, entry.transform, None if is_static else stamp_ns(entry))

    def add(self, parent: str, child: str, transform: Any, stamp: int | None) -> None:
        """Add a `geometry_msgs/Transform` at a stamp in ns, or as static if the stamp is None."""
        shift, turn = transform.translation, transform.rotation
        pose = (shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w)
        parent, child = frame_name(parent), frame_name(child)
        if not is_pose(pose) or parent == child:
            return
        if child not in self._parents and len(self._parents) >= MOST_FRAMES:
            raise InputError(f"TF has more than {MOST_FRAMES:,} frames. Publish fewer.")
        if self._parents.get(child) != parent:
            self._moving.pop(child, None)
        self._parents[child] = parent
        if stamp is None:
            self._fixed[child] = pose_matrix(pose[:3], pose[3:])
        else:
            self._fixed.pop(child, None)
            link = self._moving.setdefault(child, Link())
            link.add(stamp, pose)
            link.keep(0, stamp + self._history)
            link.forget_before(stamp - self._history)

    def forget_after(self, stamp: int) -> None:
        """Drop the poses that are later than `stamp`, after time has jumped back to it."""
        for link in self._moving.values():
            link.rewind(stamp)

    def goes_back(self, message: Any, frames: set[str]) -> bool:
        """Return whether a `TFMessage` places one of `frames` earlier than its latest sample."""
        return any(
            child in frames and child in self._moving and stamp_ns(entry) < self._moving[child].end
            for entry in message.transforms
            for child in [frame_name(entry.child_frame_id)]
        )

    def latest(self, target: str, source: str) -> np.ndarray | None:
        """Return the 4x4 transform from `source` to `target` at the last time that TF has it."""
        return self.lookup(target, source, self.known_until(target, source) or 0)

    def mount(self, base: str, camera: str, stamp: int) -> np.ndarray | None:
        """Return a camera's 4x4 pose on the robot's base, or None if TF does not connect them.

        An empty `base` stands for the outermost frame above the camera that is named like a base,
        since an arm on the robot may have a base of its own.
        """
        if not (base := base or next(filter(_BASE_FRAME.search, self.ancestry(camera)[::-1]), "")):
            return None
        pose = self.lookup(base, camera, stamp)
        return self.latest(base, camera) if pose is None else pose

    def known_until(self, target: str, source: str) -> int | None:
        """Return the last stamp that all moving links between two frames have reached.

        The result is 0 if all those links are static, and None if the frames are not connected.
        """
        down, up = self.ancestry(target), self.ancestry(source)
        ends = [self._moving[frame].end for frame in {*down} ^ {*up} if frame in self._moving]
        return min(ends, default=0) if down[-1] == up[-1] else None

    def lookup(self, target: str, source: str, stamp: int, hold: bool = True) -> np.ndarray | None:
        """Return the 4x4 transform from `source` to `target` coordinates, or None if unknown.

        If `hold` is set, a localiser's correction or a slow link that stands still stays valid
        beyond its samples.
        """
        if self.known_until(target, source) is None:
            return None
        to_common = []
        for chain in self._branches(target, source):
            pose = np.eye(4)
            for place in range(len(chain)):
                link = self._link_pose(chain[: place + 1], stamp, hold)
                if link is None:
                    return None
                pose = link @ pose
            to_common.append(pose)
        return np.linalg.inv(to_common[0]) @ to_common[1]

    def explain_gap(self, target: str, source: str, stamp: int) -> str:
        """Say which link leaves two connected frames without a pose at `stamp`, and the remedy."""
        for chain in self._branches(target, source):
            for place, frame in enumerate(chain):
                if self._link_pose(chain[: place + 1], stamp, hold=True) is None:
                    link = self._moving[frame]
                    return (
                        f"TF from {self._parents[frame]!r} to {frame!r} {link.explain_gap(stamp)}"
                    )
        return "TF came too late."

    def world_frames(self, frame: str) -> list[str]:
        """Return the ancestors in which a frame moves, the outermost first."""
        chain = self.ancestry(frame)
        first = next((i for i, each in enumerate(chain) if each in self._moving), len(chain))
        return chain[:first:-1]

    def _branches(self, target: str, source: str) -> list[list[str]]:
        """Return the chain from each of the two frames up to their common ancestor, exclusive."""
        down, up = self.ancestry(target), self.ancestry(source)
        return [[f for f in down if f not in up], [f for f in up if f not in down]]

    def _link_pose(self, chain: list[str], stamp: int, hold: bool) -> np.ndarray | None:
        """Return the pose of the last frame of `chain` in its parent. The chain leads upwards."""
        *below, frame = chain
        if frame in self._fixed:
            return self._fixed[frame]
        # With nothing moving below it, a link holds the motion itself and is no correction.
        is_correction = bool(_CORRECTED_FRAME.search(frame) and self._moving.keys() & below)
        link = self._moving[frame]
        pose = link.interpolated(stamp, is_correction)
        return link.held(stamp, is_correction) if pose is None and hold else pose

    def ancestry(self, frame: str) -> list[str]:
        """Return the frame, its parent, and so on up to the root."""
        chain = [frame_name(frame)]
        while (parent := self._parents.get(chain[-1])) is not None and parent not in chain:
            chain.append(parent)
        return chain


def frame_name(frame_id: str) -> str:
    """Return a frame id without the leading slash that ROS 1 allowed."""
    return frame_id.lstrip("/")
