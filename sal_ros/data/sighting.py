"""The two sightings of a candidate that help to find it again: the last good one, and the best."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sal_ros.data.event import Event
from sal_ros.data.event_picture import EventPicture
from sal_ros.geometry.box import transform
from sal_ros.geometry.poses import CoordinateFrame, Pose, moved_poses, quaternion_of, scale_of

SEEN = "seen"  # the kind of a sighting's event, which is in no history


@dataclass(frozen=True, eq=False)
class Sighting:
    """A frame in which an object showed well.

    All the objects of a frame share its picture, and each is outlined only when that is asked for.
    """

    event: Event  # Its picture lacks the outline, unless `outline` is empty.
    beside: tuple[int, ...] = ()  # the objects nearest to it in the image, the nearest first
    outline: Sequence[np.ndarray] = field(default=(), repr=False)
    quality: float = 0.0
    time: float = -math.inf  # seconds as in `Moment.time`; the default is for an earlier visit

    @property
    def picture(self) -> EventPicture | None:
        """The frame with the object outlined, or None if it may not be kept."""
        picture = self.event.picture
        return picture.outlined(self.outline) if picture and self.outline else picture

    @property
    def order(self) -> tuple[int, int]:
        """A key that sorts sightings by time, through all visits."""
        return self.event.visit, self.event.stamp_ns


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """A pose that a camera had, from which a candidate shows well and near the image's middle.

    The pose is that of the camera's optical frame: z points ahead, x right and y down.

    Attributes:
        quality: How large, sharp, complete and central the object was from there, from 0 to 1.
        camera_name: The camera that had the pose, if several share the map.
        mount: That camera's 4x4 pose in the frame of the robot's base then, or None if unknown.
    """

    _pose: Pose = field(repr=False)
    quality: float
    _target: np.ndarray | None = field(default=None, repr=False)  # where the object was, if known
    _reach: float = field(default=0.0, repr=False)  # It has moved once it is farther from there.
    _time: float = field(default=-math.inf, repr=False)  # as in `Sighting`
    camera_name: str = ""
    mount: np.ndarray | None = field(default=None, repr=False)

    @property
    def frame_id(self) -> str:
        """The name of the coordinate frame that the pose is in."""
        return self._pose.world.name

    @property
    def pose(self) -> np.ndarray:
        """The 4x4 camera-to-world pose."""
        return self._pose.matrix.copy()

    @property
    def position(self) -> np.ndarray:
        """The camera's position (x, y, z)."""
        return self._pose.position.copy()

    @property
    def orientation(self) -> np.ndarray:
        """The camera's rotation as a quaternion (x, y, z, w)."""
        return quaternion_of(self._pose.matrix[:3, :3])

    def shows_place_of(self, later: "Viewpoint") -> bool:
        """Return whether the object is still where it was, as far as a later viewpoint tells."""
        if self._pose.world != later._pose.world:
            return False
        if self._target is None or later._target is None:
            return True
        return math.dist(self._target, later._target) <= max(self._reach, later._reach)

    def moved(
        self, motion: np.ndarray, world: CoordinateFrame, target: CoordinateFrame
    ) -> "Viewpoint":
        """Apply a 4x4 motion to a viewpoint in the frame `world`, which then lies in `target`."""
        if self._pose.world != world:
            return self
        return dataclasses.replace(
            self,
            _pose=Pose(moved_poses(motion, self._pose.matrix), target),
            _target=None if self._target is None else transform(motion, self._target),
            _reach=self._reach * scale_of(motion),
        )
