"""The tree of frames that `/tf` and `/tf_static` describe."""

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


class PoseBuffer:
    def __init__(self, history: int = HISTORY) -> None:
        self._history = history
        self._parents: dict[str, str] = {}
        self._fixed: dict[str, np.ndarray] = {}
        self._moving: dict[str, Link] = {}

    @property
    def frames(self) -> set[str]:
        return {*self._parents, *self._parents.values()}

    def add_message(self, message: Any, is_static: bool) -> None:
        """Take in a `tf2_msgs/TFMessage`. As in tf2, an invalid transform is passed over."""
        for entry in message.transforms:
            parent, child = entry.header.frame_id, entry.child_frame_id
            self.add(parent, child, entry.transform, None if is_static else stamp_ns(entry))

    def add(self, parent: str, child: str, transform: Any, stamp: int | None) -> None:
        """`transform` is a `geometry_msgs/Transform`. Without a stamp it holds for all time."""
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
        """After a jump back in time, drop the poses of the time that is gone."""
        for link in self._moving.values():
            link.rewind(stamp)

    def goes_back(self, message: Any, frames: set[str]) -> bool:
        """Whether a `TFMessage` places one of `frames` at an earlier time than is known of it."""
        return any(
            child in frames and child in self._moving and stamp_ns(entry) < self._moving[child].end
            for entry in message.transforms
            for child in [frame_name(entry.child_frame_id)]
        )

    def latest(self, target: str, source: str) -> np.ndarray | None:
        """As `lookup`, at the last time for which every link is known."""
        return self.lookup(target, source, self.known_until(target, source) or 0)

    def known_until(self, target: str, source: str) -> int | None:
        """The last stamp that all moving links between two frames reach; None if not joined."""
        down, up = self.ancestry(target), self.ancestry(source)
        ends = [self._moving[frame].end for frame in {*down} ^ {*up} if frame in self._moving]
        return min(ends, default=0) if down[-1] == up[-1] else None

    def lookup(self, target: str, source: str, stamp: int, hold: bool = True) -> np.ndarray | None:
        """The 4x4 motion from `source` to `target` coordinates, if known at that time.

        With `hold`, a correction or a slow link that stands still is valid beyond its samples.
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
        """Which link keeps two joined frames from having a pose at that time, and what to do."""
        for chain in self._branches(target, source):
            for place, frame in enumerate(chain):
                if self._link_pose(chain[: place + 1], stamp, hold=True) is None:
                    link = self._moving[frame]
                    return (
                        f"TF from {self._parents[frame]!r} to {frame!r} {link.explain_gap(stamp)}"
                    )
        return "TF came too late."

    def world_frames(self, frame: str) -> list[str]:
        """Those in which a frame moves, the outermost first."""
        chain = self.ancestry(frame)
        first = next((i for i, each in enumerate(chain) if each in self._moving), len(chain))
        return chain[:first:-1]

    def _branches(self, target: str, source: str) -> list[list[str]]:
        """The frames from each of the two up to, but without, their common ancestor."""
        down, up = self.ancestry(target), self.ancestry(source)
        return [[f for f in down if f not in up], [f for f in up if f not in down]]

    def _link_pose(self, chain: list[str], stamp: int, hold: bool) -> np.ndarray | None:
        """That of the last frame of `chain`, which leads upwards, in its parent."""
        *below, frame = chain
        if frame in self._fixed:
            return self._fixed[frame]
        # With nothing moving below it, a link carries the motion itself, whatever its name.
        is_correction = bool(_CORRECTED_FRAME.search(frame) and self._moving.keys() & below)
        link = self._moving[frame]
        pose = link.interpolated(stamp, is_correction)
        return link.held(stamp, is_correction) if pose is None and hold else pose

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        chain = [frame_name(frame)]
        while (parent := self._parents.get(chain[-1])) is not None and parent not in chain:
            chain.append(parent)
        return chain


def frame_name(frame_id: str) -> str:
    """ROS 1 allowed a leading slash."""
    return frame_id.lstrip("/")
