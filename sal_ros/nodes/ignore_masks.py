"""Where nothing is to be found: a fixed mask from a file, and a robot's self-filter."""

import dataclasses
from collections import deque
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sal_ros.errors import InputError
from sal_ros.frame import Frame
from sal_ros.io.decoding import decode_color, encoding_of, stamp_ns
from sal_ros.io.images import read_image
from sal_ros.io.registration import SAME_ASPECT

SHORTEST_HISTORY = 60  # masks, beyond those of the frames in the queue


class IgnoreMasks:
    def __init__(self, queue_size: int, longest_wait: float) -> None:
        self._fixed: np.ndarray | None = None
        self._received: deque[tuple[int, np.ndarray]] = deque(maxlen=queue_size + SHORTEST_HISTORY)
        self._longest_wait_ns = longest_wait * 1e9

    def load(self, path: Path) -> None:
        self._fixed = read_image(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH).max(axis=2) > 0

    def add(self, image: Any) -> None:
        if encoding_of(image) not in ("mono8", "8uc1"):
            raise InputError(f"The ignore mask is {image.encoding!r}. Publish it as mono8.")
        self._received.append((stamp_ns(image), decode_color(image)[..., 0] > 0))

    def is_awaited(self, stamp: int) -> bool:
        """A self-filter's mask comes after its image. One that was sent once is not waited for."""
        return bool(self._received) and 0 < stamp - self._received[-1][0] <= self._longest_wait_ns

    def applied_to(self, frame: Frame) -> Frame:
        masks = [] if self._fixed is None else [self._fixed]
        if received := self._received.copy():
            stamp = frame.stamp_ns or 0
            masks.append(min(reversed(received), key=lambda entry: abs(entry[0] - stamp))[1])
        if not masks:
            return frame
        fitted = [_fitted(mask, *frame.color.shape[:2]) for mask in masks]
        return dataclasses.replace(frame, ignore=np.logical_or.reduce(fitted))


def _fitted(mask: np.ndarray, height: int, width: int) -> np.ndarray:
    if abs(mask.shape[1] / mask.shape[0] * height / width - 1) > SAME_ASPECT:
        raise InputError(
            f"The ignore mask is {mask.shape[1]}x{mask.shape[0]} and the colour image "
            f"{width}x{height}. Give a mask of the image's proportions."
        )
    return cv2.resize(mask.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST) > 0
