"""The masks of pixels to ignore: a fixed mask from a file, and those of a robot's self-filter."""

import dataclasses
import math
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.errors import InputError
from sal_ros.io.geometry.registration import SAME_ASPECT
from sal_ros.io.images import read_image
from sal_ros.io.messages.decoding import decode_color, encoding_of, stamp_ns

SHORTEST_HISTORY = 60  # masks, beyond those of the frames in the queue
# Masks come from a self-filter if this many arrive at most this far apart. Otherwise a mask holds
# until it is replaced.
STREAM_LENGTH, STREAM_GAP = 3, 5e9  # masks, ns
# A self-filter's mask expires after this many of its periods, but not before the shortest lifetime.
LIFETIME_PERIODS, SHORTEST_LIFETIME = 3, 1e9  # periods, ns


class _Mask(NamedTuple):
    pixels: np.ndarray
    stamp: int
    # The time on the camera's clock, in ns: the stamp, or the arrival if the stamp is 0 or far off.
    time: int
    lifetime: float  # ns

    def covers(self, stamp: int) -> bool:
        return abs(stamp - self.time) <= self.lifetime


class IgnoreMasks:
    """One camera's ignore masks, from a file and from a topic, matched to frames by time."""

    def __init__(self, queue_size: int, longest_wait: float) -> None:
        self._fixed: np.ndarray | None = None
        self._received: deque[_Mask] = deque(maxlen=queue_size + SHORTEST_HISTORY)
        self._longest_wait_ns = longest_wait * 1e9
        self._arrivals: deque[int] = deque(maxlen=STREAM_LENGTH)

    @property
    def has_received(self) -> bool:
        """True if any mask has arrived on a topic."""
        return bool(self._received)

    def load(self, path: Path) -> None:
        """Read the fixed mask from an image file, in which all but black is ignored."""
        self._fixed = read_image(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH).max(axis=2) > 0

    def add(self, image: Any, camera_time: int | None) -> None:
        """Keep a mask message. `camera_time` is the newest colour image's stamp, in ns."""
        if encoding_of(image) not in ("mono8", "8uc1"):
            raise InputError(f"The ignore mask is {image.encoding!r}. Publish it as mono8.")
        pixels, stamp = decode_color(image)[..., 0] > 0, stamp_ns(image)
        if self._is_held_already(pixels, stamp):
            return  # Each new subscription gets a latched mask again.
        if camera_time is not None and camera_time not in self._arrivals:
            self._arrivals.append(camera_time)
        is_in_step = camera_time is None or (stamp and abs(stamp - camera_time) <= STREAM_GAP)
        time = stamp if is_in_step else camera_time or 0
        self._received.append(_Mask(pixels, stamp, time, self._lifetime()))

    def is_awaited(self, stamp: int) -> bool:
        """Return whether the frame with this stamp should wait for its mask.

        A self-filter's mask arrives after its image, so a frame waits if the last mask is recent or
        has expired. A mask that was sent once, long ago, delays nothing.
        """
        if not (nearest := self._nearest(stamp)):
            return False
        is_recent = 0 < stamp - self._received[-1].stamp <= self._longest_wait_ns
        return is_recent or not nearest.covers(stamp)

    def applied_to(self, frame: Frame) -> Frame:
        """Return the frame, ignoring the fixed mask and the received mask nearest in time.

        Raises InputError if a self-filter's masks have stopped, since nothing then tells which
        pixels may be stored.
        """
        masks = [] if self._fixed is None else [self._fixed]
        if received := self._nearest(stamp := frame.stamp_ns or 0):
            if not received.covers(stamp):
                raise InputError(
                    "The ignore masks have stopped, so frames are refused until the next one. "
                    "Restart the self-filter; send a fixed mask only once."
                )
            masks.append(received.pixels)
        if not masks:
            return frame
        fitted = [_fitted(mask, *frame.color.shape[:2]) for mask in masks]
        return dataclasses.replace(frame, ignore=np.logical_or.reduce(fitted))

    def _is_held_already(self, pixels: np.ndarray, stamp: int) -> bool:
        if not self._received or (last := self._received[-1]).lifetime < math.inf:
            return False
        return last.stamp == stamp and np.array_equal(last.pixels, pixels)

    def _nearest(self, stamp: int) -> _Mask | None:
        received = reversed(self._received.copy())
        return min(received, key=lambda mask: abs(mask.time - stamp), default=None)

    def _lifetime(self) -> float:
        gaps = np.abs(np.diff(self._arrivals))
        if len(self._arrivals) < STREAM_LENGTH or gaps.max() > STREAM_GAP:
            return math.inf
        return max(LIFETIME_PERIODS * float(gaps.max()), SHORTEST_LIFETIME)


def _fitted(mask: np.ndarray, height: int, width: int) -> np.ndarray:
    if abs(mask.shape[1] / mask.shape[0] * height / width - 1) > SAME_ASPECT:
        raise InputError(
            f"The ignore mask is {mask.shape[1]}x{mask.shape[0]} and the colour image "
            f"{width}x{height}. Give a mask of the image's proportions."
        )
    return cv2.resize(mask.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST) > 0
