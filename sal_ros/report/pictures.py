"""Pictures small enough to embed in a page."""

import base64
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.config import OutputConfig
from sal_ros.data.proposal import Proposal
from sal_ros.data.result import Result

MOST_FRAMES = 128
FRAME_SIDE = 640  # pixels
FRAME_BYTES = 50_000
MOST_OUTLINES, OUTLINE_BYTES = 80, 6_000  # in one frame
# A view's surroundings fade by this share towards a grey on which both black and white show.
FADE = 0.3
GREY = 215


def data_uri(rgb: np.ndarray, longest_side: int, most_bytes: int, quality: int = 78) -> str:
    """Return an RGB image as a JPEG data URI, shrunk until the JPEG has at most `most_bytes`."""
    zoom = min(longest_side / max(rgb.shape), 1)
    while True:
        size = max(round(rgb.shape[1] * zoom), 1), max(round(rgb.shape[0] * zoom), 1)
        bgr = cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
        if len(jpeg) <= most_bytes or size == (1, 1):
            return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode("ascii")
        zoom *= 0.8


def highlighted(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return an RGB view with everything outside the uint8 `mask` faded."""
    return cv2.copyTo(rgb, mask, cv2.convertScaleAbs(rgb, alpha=1 - FADE, beta=FADE * GREY))


class Snapshot(NamedTuple):
    """A frame of the report's player. In a page of version 0.1.0, outlines are in the image."""

    number: int  # The frame's index among the processed frames.
    name: str
    image: str  # A JPEG data URI.
    size: Sequence[int] = (1, 1)  # the width and height that the outlines are for
    outlines: Sequence[tuple[int, int, str]] = ()  # each with its id, its area and an SVG path
    is_blanked: bool = False  # True if private pixels were blanked in the image.


class FrameStrip:
    """Collects evenly spaced, blanked frames for the report, if `config` allows whole frames.

    When the strip is full, every second snapshot is dropped and the spacing doubles.
    """

    def __init__(self, config: OutputConfig, expected_frames: int | None = None) -> None:
        self._keeps_frames = config.whole_frames
        self.snapshots: list[Snapshot] = []
        self._count = 0
        self._spacing = math.ceil((expected_frames or 1) / MOST_FRAMES)

    def add(self, result: Result) -> None:
        """Count a frame, and keep a snapshot of it if one is due."""
        if self._keeps_frames and self._count % self._spacing == 0:
            frame = result.frame
            image = data_uri(result.blanked_color(), FRAME_SIDE, FRAME_BYTES)
            size = frame.color.shape[1::-1]
            outlines = _outlines(result.objects, max(size) / FRAME_SIDE)
            is_blanked = result.hidden is not None and bool(result.hidden.any())
            self.snapshots.append(
                Snapshot(self._count, str(frame.name), image, size, outlines, is_blanked)
            )
        if len(self.snapshots) > MOST_FRAMES:
            self.snapshots, self._spacing = self.snapshots[::2], 2 * self._spacing
        self._count += 1


def _outlines(objects: list[Proposal], tolerance: float) -> list[tuple[int, int, str]]:
    """Return the best objects' ids, areas and SVG paths, simplified until they fit the limit."""
    objects = objects[:MOST_OUTLINES]
    paths = [_path(found, tolerance) for found in objects]
    if sum(map(len, paths)) > OUTLINE_BYTES:
        return _outlines(objects, 1.5 * tolerance)
    areas = [int(np.count_nonzero(found.roi_mask)) for found in objects]
    return [*zip([found.id for found in objects], areas, paths, strict=True)]


def _path(found: Proposal, tolerance: float) -> str:
    contours, _ = cv2.findContours(
        found.roi_mask.astype(np.uint8),
        cv2.RETR_LIST,
        cv2.CHAIN_APPROX_SIMPLE,
        offset=found.roi[:2],
    )
    polygons = (cv2.approxPolyDP(each, tolerance, closed=True) for each in contours)
    return "".join(f"M{' '.join(map(str, each.ravel()))}Z" for each in polygons if len(each) > 2)
