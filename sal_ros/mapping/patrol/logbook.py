"""Records what the cameras look at, and where the robot stops."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.footprint import voxel_keys
from sal_ros.data.keyframe import Keyframe
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.result import Result
from sal_ros.data.stamps import ROUNDING
from sal_ros.geometry.box import transform
from sal_ros.geometry.poses import Pose
from sal_ros.mapping.patrol.survey import Stop, Survey
from sal_ros.mapping.scene.level_patches import coarse, coarse_vectors
from sal_ros.mapping.scene.surface_layout import SurfaceLayout


class LookingRules(NamedTuple):
    """When a place counts as looked at: well and long enough for a new object to be listed."""

    period: float = 0.5  # seconds between two samples of a camera's view
    samples: int = 3  # in a row that must show the place
    farthest: float = 3.0  # metres of depth
    margin: float = 0.08  # of the image on each side, where an object would be cut off
    stop_time: float = 1.5  # seconds; the robot has stopped if it stays so long within
    stop_size: float = 0.15  # so many metres plus radians


LOOKING = LookingRules()


@dataclass
class _Camera:
    """What is remembered of one camera between its samples."""

    sampled_at: float = -math.inf  # seconds as in `Moment.time`
    views: list[np.ndarray] = field(default_factory=list)  # the last samples' voxel keys
    resting: tuple[Pose, float] | None = None  # a pose that it is still near, and since when


class Logbook:
    """Keeps the keyframes' footprints up to date, and the stops of the round that is running."""

    def __init__(self) -> None:
        self._mounts: dict[str, np.ndarray | None] = {}
        self._latest: Stop | None = None  # where the robot is
        self.begin_round()

    def begin_round(self) -> None:
        """Forget the stops and the last samples."""
        self._cameras: dict[str, _Camera] = {}
        self._stops: dict[tuple[object, ...], Stop] = {}  # the latest at each place and heading
        self._start_ns: int | None = None

    def note(
        self, located: LocatedFrame, result: Result, keyframe: Keyframe | None, visit: int
    ) -> None:
        """Take in a detected frame, whose pose hangs on `keyframe`."""
        frame, pose, now = located.frame, located.pose, located.now
        if frame.mount is not None or frame.camera_name not in self._mounts:
            self._mounts[frame.camera_name] = frame.mount
        mount = self._mounts[frame.camera_name]
        if located.new_keyframe:
            located.new_keyframe.mount = mount
        if not (pose and pose.world.is_metric):
            return
        self._latest = Stop(pose, mount, now.stamp_ns)
        self._start_ns = now.stamp_ns if self._start_ns is None else self._start_ns
        camera = self._cameras.setdefault(frame.camera_name, _Camera())
        if now.time - camera.sampled_at + ROUNDING < LOOKING.period:
            return
        camera.sampled_at = now.time
        self._note_stop(camera, self._latest, now.time)
        if keyframe and keyframe.pose.world == pose.world and not located.is_blocked:
            points = _lasting(camera, transform(pose.matrix, _well_seen(located, result.hidden)))
            if len(points):
                keyframe.footprint = keyframe.footprint.with_spots(
                    keyframe.pose, points, visit, now.stamp_ns
                )

    def survey(
        self,
        keyframes: Sequence[Keyframe],
        visit: int,
        frame_id: str | None,
        layout: SurfaceLayout,
    ) -> Survey:
        """Return a snapshot of one coordinate frame, by default the camera's latest."""
        if frame_id is None:
            latest = self._latest or (keyframes[-1] if keyframes else None)
            frame_id = latest.pose.world.name if latest else ""
        return Survey(
            frame_id,
            visit,
            [each.copy() for each in keyframes if each.pose.world.name == frame_id],
            layout,
            dict(self._mounts),
            [each for each in self._stops.values() if each.pose.world.name == frame_id],
            self._latest,
            self._start_ns,
        )

    def _note_stop(self, camera: _Camera, here: Stop, time: float) -> None:
        base = here.pose
        if here.mount is not None:  # A head may go on moving while the base stands.
            base = Pose(base.matrix @ np.linalg.inv(here.mount), base.world)
        if not camera.resting or camera.resting[0].distance_to(base) > LOOKING.stop_size:
            camera.resting = base, time
        elif time - camera.resting[1] + ROUNDING >= LOOKING.stop_time:
            place = np.rint(2 * base.matrix[:3] / LOOKING.stop_size).ravel().tolist()
            self._stops[(base.world, *place)] = here


def _well_seen(located: LocatedFrame, hidden: np.ndarray | None) -> np.ndarray:
    """Return Nx3 samples of a frame's depth in the camera's frame, without the hidden pixels."""
    grid = located.grid
    is_measured, points = coarse(grid.measured), coarse_vectors(grid.points)
    top, left = (round(LOOKING.margin * side) for side in is_measured.shape)
    is_seen = np.zeros_like(is_measured)
    inner = np.s_[top : is_seen.shape[0] - top, left : is_seen.shape[1] - left]
    is_seen[inner] = is_measured[inner]
    if hidden is not None:
        size = is_seen.shape[::-1]
        is_seen &= cv2.resize(hidden.view(np.uint8), size, interpolation=cv2.INTER_NEAREST) == 0
    return points[is_seen.ravel() & (points[:, 2] < LOOKING.farthest)].astype(float)


def _lasting(camera: _Camera, points: np.ndarray) -> np.ndarray:
    """Return one of Nx3 world points for each voxel that the camera's last samples showed too."""
    keys, rows = np.unique(voxel_keys(points), return_index=True)
    earlier, camera.views = camera.views, [*camera.views, keys][1 - LOOKING.samples :]
    counts = sum((np.isin(keys, each, assume_unique=True) for each in earlier), np.ones(len(keys)))
    return points[rows[counts == LOOKING.samples]]
