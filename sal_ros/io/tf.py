"""The tree of frames that `/tf` and `/tf_static` describe."""

from typing import Any

import numpy as np

from sal_ros.errors import InputError
from sal_ros.io.decoding import stamp_ns
from sal_ros.io.poses import Trajectory, is_pose, pose_matrix

HISTORY = 10_000_000_000  # ns of /tf that are kept
MOST_FRAMES = 10_000


class PoseBuffer:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._fixed: dict[str, np.ndarray] = {}
        self._moving: dict[str, Trajectory] = {}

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
            trajectory = self._moving.setdefault(child, Trajectory())
            trajectory.add(stamp, pose)
            trajectory.keep(stamp - HISTORY, stamp + HISTORY)

    def forget_after(self, stamp: int) -> None:
        """After a jump back in time, drop the poses of the time that is gone."""
        for trajectory in self._moving.values():
            trajectory.keep(stamp - HISTORY, stamp)

    def latest(self, target: str, source: str) -> np.ndarray | None:
        """As `lookup`, at the last time for which every link is known."""
        return self.lookup(target, source, self.known_until(target, source) or 0)

    def known_until(self, target: str, source: str) -> int | None:
        """The last stamp that all moving links between two frames reach; None if not joined."""
        down, up = self._ancestry(target), self._ancestry(source)
        ends = [self._moving[frame].end for frame in {*down} ^ {*up} if frame in self._moving]
        return min(ends, default=0) if down[-1] == up[-1] else None

    def lookup(self, target: str, source: str, stamp: int) -> np.ndarray | None:
        """The 4x4 motion from `source` to `target` coordinates, if known at that time."""
        down, up = self._ancestry(target), self._ancestry(source)
        if down[-1] != up[-1]:
            return None
        to_common = []
        for chain, other in [(down, up), (up, down)]:
            pose = np.eye(4)
            for frame in (frame for frame in chain if frame not in other):
                link = self._fixed[frame] if frame in self._fixed else self._moving[frame].at(stamp)
                if link is None:
                    return None
                pose = link @ pose
            to_common.append(pose)
        return np.linalg.inv(to_common[0]) @ to_common[1]

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame_name(frame)]
        while (parent := self._parents.get(chain[-1])) is not None and parent not in chain:
            chain.append(parent)
        return chain


def frame_name(frame_id: str) -> str:
    """ROS 1 allowed a leading slash."""
    return frame_id.lstrip("/")
