"""Turns poses that a camera has had into goals for the robot's base."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sal_ros.data.candidate import Candidate
from sal_ros.geometry.poses import quaternion_of

STEEP = 0.2  # A camera whose axis has a shorter level part looks down, and so has no heading.

# Each running camera's pose in the base's frame, or None if the robot does not tell it.
Mounts = Mapping[str, np.ndarray | None]


@dataclass(frozen=True, eq=False)
class Goal:
    """Where the robot has to go to see something.

    Attributes:
        frame_id: The name of the coordinate frame that everything is in.
        pose: The 4x4 pose of the base, with x ahead and z up. The base has stood at this position.
            The heading points the camera, as it is mounted now, at the target.
        target: The point (x, y, z) to look at.
        camera_pose: The 4x4 pose that the camera's optical frame had there.
        camera_name: That camera's name, if several share the map.
        has_mount: False if no frame had a `mount`. The base is then taken to be under the camera.
    """

    frame_id: str
    pose: np.ndarray
    target: np.ndarray
    camera_pose: np.ndarray
    camera_name: str
    has_mount: bool

    @property
    def position(self) -> np.ndarray:
        """The base's position (x, y, z)."""
        return self.pose[:3, 3].copy()

    @property
    def orientation(self) -> np.ndarray:
        """The base's rotation as a quaternion (x, y, z, w)."""
        return quaternion_of(self.pose[:3, :3])


class Sight(NamedTuple):
    """A pose that a camera has had, and a point that shows from there."""

    camera_name: str
    camera_pose: np.ndarray
    mount: np.ndarray | None  # as in `Frame`, at that time
    target: np.ndarray


def sight_of(candidate: Candidate, frame_id: str) -> Sight | None:
    """Return a candidate's viewpoint and centre, or None if it has no viewpoint in that frame."""
    viewpoint = candidate.viewpoint
    if not (viewpoint and viewpoint.frame_id == frame_id):
        return None
    pose, box = viewpoint.pose, candidate.box
    # Without a box, the object is known only to lie near the optical axis.
    target = box.center if box and box.frame_id == frame_id else pose[:3, 3] + pose[:3, 2]
    return Sight(viewpoint.camera_name, pose, viewpoint.mount, target)


def goals_of(sights: Sequence[Sight], mounts: Mounts, frame_id: str, up: np.ndarray) -> list[Goal]:
    """Return for each sight the pose that the base had, turned on the spot towards the target."""
    if not sights:
        return []
    cameras = np.array([each.camera_pose for each in sights])
    then = np.linalg.inv(bases_under(cameras, up)) @ cameras
    now, has_mount = then.copy(), [False] * len(sights)
    for row, (name, _, earlier, _) in enumerate(sights):
        if (mount := mounts.get(name, earlier)) is not None:
            then[row], now[row], has_mount[row] = mount if earlier is None else earlier, mount, True
    targets = np.array([each.target for each in sights])
    bases = _turned(cameras @ np.linalg.inv(then), now, targets)
    return [
        Goal(frame_id, base, target, camera, sight.camera_name, is_known)
        for base, target, camera, sight, is_known in zip(
            bases, targets, cameras, sights, has_mount, strict=True
        )
    ]


def bases_under(cameras: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Return level Nx4x4 poses at height zero under Nx4x4 cameras, facing the same way."""
    level = np.eye(3) - np.outer(up, up)
    ahead, image_up = cameras[:, :3, 2] @ level, -cameras[:, :3, 1] @ level
    ahead = np.where(np.linalg.norm(ahead, axis=1, keepdims=True) > STEEP, ahead, image_up)
    ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
    bases = cameras.copy()
    bases[:, :3, 0], bases[:, :3, 1], bases[:, :3, 2] = ahead, np.cross(up, ahead), up
    bases[:, :3, 3] = cameras[:, :3, 3] @ level
    return bases


def _turned(bases: np.ndarray, mounts: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Turn Nx4x4 bases about their z axes, so that cameras with those mounts face Nx3 targets."""
    local = np.einsum("nji,nj->ni", bases[:, :3, :3], targets - bases[:, :3, 3])
    # Seen from above, as complex numbers in each base's frame.
    target, camera, axis = (
        each[:, 0] + 1j * each[:, 1] for each in (local, mounts[:, :, 3], mounts[:, :, 2])
    )
    can_face = (np.abs(axis) > STEEP) & (np.abs(target) > np.abs(camera))
    aside = np.abs(camera) * np.sin(np.angle(camera) - np.angle(axis))  # of the line of sight
    parallax = np.arcsin(can_face * aside / np.where(can_face, np.abs(target), 1))
    angles = can_face * (np.angle(target) - np.angle(axis) - parallax)
    turns = np.tile(np.eye(4), (len(bases), 1, 1))
    turns[:, 0, 0] = turns[:, 1, 1] = np.cos(angles)
    turns[:, 1, 0], turns[:, 0, 1] = np.sin(angles), -np.sin(angles)
    return bases @ turns
