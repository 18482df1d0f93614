"""Pictures small enough to embed in a page."""

import base64
import math
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.report.overlay import draw_overlay
from sal_ros.result import Result

MOST_FRAMES = 128
FRAME_SIDE = 640  # pixels
FRAME_BYTES = 60_000


def data_uri(rgb: np.ndarray, longest_side: int, most_bytes: int) -> str:
    """A JPEG that is shrunk until it fits, which is what bounds the page's size."""
    zoom = min(longest_side / max(rgb.shape), 1)
    while True:
        size = max(round(rgb.shape[1] * zoom), 1), max(round(rgb.shape[0] * zoom), 1)
        bgr = cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 78])[1].tobytes()
        if len(jpeg) <= most_bytes:
            return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode("ascii")
        zoom *= 0.8


class Still(NamedTuple):
    number: int  # among the frames processed
    name: str
    objects: int
    image: str


class FrameStrip:
    """Overlays of evenly spaced frames. When it is full, every second one goes."""

    def __init__(self, expected_frames: int | None = None) -> None:
        self.stills: list[Still] = []
        self._count = 0
        self._spacing = math.ceil((expected_frames or 1) / MOST_FRAMES)

    def add(self, result: Result) -> None:
        if self._count % self._spacing == 0:
            image = data_uri(draw_overlay(result), FRAME_SIDE, FRAME_BYTES)
            self.stills.append(
                Still(self._count, str(result.frame.name), len(result.objects), image)
            )
        if len(self.stills) > MOST_FRAMES:
            self.stills, self._spacing = self.stills[::2], 2 * self._spacing
        self._count += 1
