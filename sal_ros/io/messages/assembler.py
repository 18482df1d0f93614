"""Groups a camera's messages into frames, by the same rules for the nodes and the bag reader."""

import logging
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from sal_ros.config import Config
from sal_ros.data.stamps import LONGEST_STEP_BACK
from sal_ros.io.messages.capture import Arrival, Capture, usable_calibration
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.messages.pairing import Pairer
from sal_ros.io.messages.tf import PoseBuffer, frame_name
from sal_ros.io.source import ReadOptions

logger = logging.getLogger(__name__)

POSE_WAIT = 300_000_000  # ns of later images after which a frame is released without its pose
INFO_HISTORY = 60  # the most CameraInfo messages that are kept, and the most frames that wait


class _InfoHistory:
    """The latest CameraInfo messages, kept so that a change applies to the right images."""

    def __init__(self) -> None:
        self._infos: deque[Any] = deque(maxlen=INFO_HISTORY)

    def add(self, info: Any) -> None:
        self._infos.append(info)

    def at(self, image: Any) -> Any:
        """Return the latest CameraInfo, preferring the image's size and then no later stamp."""
        size = getattr(image, "width", None), getattr(image, "height", None)
        stamp = stamp_ns(image)
        return max(
            reversed(self._infos),
            key=lambda info: ((info.width, info.height) == size, stamp_ns(info) <= stamp),
            default=None,
        )


class Assembler:
    """Takes a camera's messages in the order of their arrival, and groups them into captures."""

    def __init__(self, config: Config, options: ReadOptions, rectified: bool = False) -> None:
        """Start empty. A `rectified` colour image ignores its CameraInfo's distortion."""
        self.config = config
        self.pairer: Pairer[Arrival] = Pairer(config.use_depth, config.pair_tolerance)
        self.poses = PoseBuffer()
        self.color_infos, self.depth_infos = _InfoHistory(), _InfoHistory()
        self.depth_to_color: np.ndarray | None = None  # 4x4; if None, it is looked up in TF
        self.is_unregistered = False  # True if depth needs registering even with equal intrinsics.
        self.longest_wait = POSE_WAIT
        self.base_frame = ""  # the frame of the robot's base; if empty, it is known by its name
        # The owner may replace this to hold back the frame with a given stamp for reasons of its
        # own.
        self.is_incomplete: Callable[[int], bool] = lambda stamp: False
        self.warn: Callable[[str], None] = logger.warning
        self._options, self._rectified = options, rectified
        self._waiting: deque[tuple[Arrival, Arrival | None, bool]] = deque()
        self._last_stamp: int | None = None
        self._first_stamp = 0  # the first stamp since time last restarted
        self._warned_unstamped = False

    @property
    def is_waiting(self) -> bool:
        """True while an image pair is held back, as for its pose or its CameraInfo."""
        return bool(self._waiting)

    def add_color(self, message: Any, received_ns: int, label: str = "") -> None:
        """Add a colour image. `received_ns` stands in for a zero stamp; `label` names the frame."""
        stamp = self._stamp(message, received_ns)
        self.pairer.color.add(stamp, Arrival(message, stamp, label))

    def add_depth(self, message: Any, received_ns: int) -> None:
        """Add a depth image. `received_ns` stands in for a zero stamp."""
        stamp = self._stamp(message, received_ns)
        self.pairer.depth.add(stamp, Arrival(message, stamp, ""))

    def captures(self, final: bool = False) -> list[Capture]:
        """Remove and return the captures that are ready, or all of them if `final`."""
        for color, depth in self.pairer.pairs(final):
            self._waiting.append((color, depth, self._restarts(color.stamp_ns)))
        ready = []
        while self._waiting:
            color, depth, restarts = self._waiting[0]
            capture = self._capture(color, depth, restarts)
            lacks_pose = self._options.world_frame and capture.pose is None
            # After a change of resolution, the image may arrive before its CameraInfo.
            lacks_info = depth and not _fits(capture.color_info, color.message)
            may_wait = 0 <= self._waiting[-1][0].stamp_ns - color.stamp_ns < self.longest_wait
            if (
                (lacks_pose or lacks_info or self.is_incomplete(color.stamp_ns))
                and may_wait
                and len(self._waiting) < INFO_HISTORY
                and not final
            ):
                break
            self._waiting.popleft()
            ready.append(capture)
        return ready

    def _restarts(self, stamp: int) -> bool:
        """Return whether a stamp begins a new sequence, as when a recording loops.

        A clock that is only set back a little continues the same sequence.
        """
        last, self._last_stamp = self._last_stamp, stamp
        if last is None:
            self._first_stamp = stamp
        if last is None or stamp > last:
            return False
        self.poses.forget_after(self.pairer.color.latest or 0)
        is_loop = stamp <= self._first_stamp or last - stamp > LONGEST_STEP_BACK
        self._first_stamp = stamp if is_loop else self._first_stamp
        return is_loop

    def _late_pose(self, frame_id: str, stamp: int) -> tuple[int, np.ndarray] | None:
        world = self._options.world_frame
        known_until = self.poses.known_until(world, frame_id) if world else None
        if known_until and known_until < stamp:
            pose = self.poses.lookup(world, frame_id, known_until)
            return None if pose is None else (known_until, pose)
        return None

    def _capture(self, color: Arrival, depth: Arrival | None, restarts: bool) -> Capture:
        color_frame = frame_name(color.message.header.frame_id)
        frame_id = self._options.optical_frame or color_frame or "camera"
        depth_to_color = self.depth_to_color
        if (
            depth
            and depth_to_color is None
            and frame_name(depth.message.header.frame_id) != color_frame
        ):
            depth_to_color = self.poses.lookup(
                color_frame, depth.message.header.frame_id, color.stamp_ns
            )
        world = self._options.world_frame
        pose = self.poses.lookup(world, frame_id, color.stamp_ns) if world else None
        return Capture(
            color,
            depth,
            self._options.calibration or self.color_infos.at(color.message),
            depth and self.depth_infos.at(depth.message),
            depth_to_color,
            pose,
            frame_id,
            world or "world",
            restarts,
            self._rectified,
            self.config,
            self.is_unregistered,
            self._late_pose(frame_id, color.stamp_ns) if pose is None else None,
            self.poses.mount(self.base_frame, frame_id, color.stamp_ns) if world else None,
        )

    def _stamp(self, message: Any, received_ns: int) -> int:
        stamp = stamp_ns(message)
        if stamp == 0 and received_ns and not self._warned_unstamped:
            self._warned_unstamped = True
            self.warn("The images' header stamps are zero, so their arrival times are used.")
        return stamp or received_ns


def _fits(info: Any, image: Any) -> bool:
    calibration = usable_calibration(info)
    if calibration is None:
        return False
    return not hasattr(image, "width") or calibration.size in (None, (image.width, image.height))
