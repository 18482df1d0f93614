"""Detects a camera that repeats one image while its poses keep changing."""

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.preprocessing.checks.reprojection import depth_agreement

SAMPLED_ROWS = 32
LEAST_MOVE = 0.01  # metres, turns included
MOVES_TO_DECIDE = 3  # Fewer may be a still camera whose poses were corrected.
HARMLESS_AGE = 50_000_000  # ns; a driver at 30 Hz repeats an image now and then
LEAST_CONTRAST = 4.0  # colour levels; a dark or blank image is the same from anywhere
# Depth that agrees with itself above this share after a move may be a bare floor, and is kept.
LEAST_AGREEMENT = 0.9
WARNING_TIME = 1.0  # seconds; a slow camera's images are often repeated for less

FROZEN = (
    "The camera is frozen: it repeats one image while its poses go on, so nothing new is seen. "
    "Check its cable and its driver."
)
FROZEN_DEPTH = (
    "The depth is frozen: one image is repeated while the poses go on, so colour alone is used. "
    "Check the camera's cable and its driver."
)


def sampled_rows(image: np.ndarray) -> bytes:
    """Return enough of an image to tell whether a later one is an exact repeat."""
    return image[:: len(image) // SAMPLED_ROWS + 1].tobytes()


class _Repeats:
    """Follows one stream of images, and the poses given since its image last changed."""

    def __init__(self) -> None:
        self.first: Pose | None = None  # the pose from which the repeated image was taken
        self.is_repeat = False
        self.seconds = 0.0
        self._rows, self._start = b"", 0
        self._latest: Pose | None = None
        self._moves = 0

    def is_stale(self, image: np.ndarray | None, pose: Pose, stamp_ns: int) -> bool:
        """Take the next image, and return whether it is a repeat although the camera has moved."""
        rows = b"" if image is None else sampled_rows(image)
        self.is_repeat, self._rows = bool(rows) and rows == self._rows, rows
        if not (self.is_repeat and self._latest and self._latest.world == pose.world):
            self.first = self._latest = pose
            self._start, self._moves = stamp_ns, 0
        elif self._latest.distance_to(pose) > LEAST_MOVE:
            self._latest, self._moves = pose, self._moves + 1
        is_certain = self._moves >= MOVES_TO_DECIDE
        self.seconds = (stamp_ns - self._start) / 1e9 * is_certain
        is_late = stamp_ns - self._start > HARMLESS_AGE
        return is_certain or (is_late and self._moves > 0 and self._latest is pose)


class FreezeCheck:
    """Keeps a stale image from being compared with the map at a place where it was not taken."""

    def __init__(self) -> None:
        self.warnings: tuple[str, ...] = ()  # about the latest frame
        self._color, self._depth = _Repeats(), _Repeats()

    def corrected(self, frame: Frame) -> Frame:
        """Give a repeated colour image its first pose, and drop depth from another moment."""
        self.warnings = ()
        matrix = frame.late_pose[1] if frame.pose is None and frame.late_pose else frame.pose
        if matrix is None:
            return frame
        pose, stamp = Pose(matrix.copy(), CoordinateFrame(frame.world_frame)), frame.stamp_ns or 0
        color, depth = self._color, self._depth
        is_color_stale = color.is_stale(frame.color, pose, stamp)
        is_depth_stale = depth.is_stale(frame.depth, pose, stamp)
        assert color.first and depth.first
        if is_color_stale and frame.color[::8, ::8, 1].std() > LEAST_CONTRAST:
            self.warnings = (FROZEN,) * (color.seconds >= WARNING_TIME)
            is_same_moment = depth.is_repeat and depth.first.distance_to(color.first) < LEAST_MOVE
            held = None if frame.pose is None else color.first.matrix.copy()
            return frame.with_pose(held, has_depth=is_same_moment)
        if is_depth_stale:
            agreeing, landed = depth_agreement(frame, frame, pose.inverse @ depth.first.matrix)
            if agreeing <= LEAST_AGREEMENT * landed:
                self.warnings = (FROZEN_DEPTH,) * (depth.seconds >= WARNING_TIME)
                return frame.with_pose(frame.pose, has_depth=False)
        return frame
