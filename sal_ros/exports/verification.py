"""Checks that a recording's frames are the ones that a result was made of."""

import base64
import contextlib
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from sal_ros.errors import DamagedFrameError
from sal_ros.io.images import decode_image
from sal_ros.io.results.files import REPORT
from sal_ros.io.results.image_fingerprint import LUMA, parse_fingerprint, project
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.own_files import read_own_image
from sal_ros.io.results.reading import refusing_damage
from sal_ros.report.page import snapshots_in

Line = dict[str, Any]  # A line of `frames.jsonl`, with its `number` in that file.


class Tolerances(NamedTuple):
    """Root mean square differences in 8-bit grey levels that decoding and compression may cause."""

    fingerprint: float = 1.5
    picture: float = 5.0
    before_color_fit: float = 25.0
    rounding: float = 0.1


TOLERANCE = Tolerances()
# An image is refused if it fits one of this many frames on either side much better than its own.
NEARBY_FRAMES = 30


class FingerprintCheck:
    """Compares frames with the fingerprints in `frames.jsonl`."""

    def __init__(self, folder: Path, lines: list[Line]) -> None:
        by_camera: dict[str, list[np.ndarray]] = defaultdict(list)
        self._known: list[tuple[tuple[int, int], list[np.ndarray], int]] = []
        with refusing_damage(folder):
            for line in lines:
                shape, values = parse_fingerprint(line["fingerprint"])
                sequence = by_camera[line.get("camera", "")]
                self._known.append((shape, sequence, len(sequence)))
                sequence.append(values)

    def also_needs(self, line: Line) -> bool:
        """Return False, because each exported frame has a fingerprint of its own."""
        return False

    def fits(self, line: Line, color: np.ndarray) -> bool:
        """Return whether `color` is the image of that line, and not of one near it."""
        shape, sequence, index = self._known[line["number"]]
        first = max(index - NEARBY_FRAMES, 0)
        nearby = np.array(sequence[first : index + NEARBY_FRAMES + 1])
        differences = _difference(nearby.T, project(color))
        # A slow camera's consecutive frames lie within the tolerance, so a shift needs this test.
        limit = min(TOLERANCE.fingerprint, 2 * differences.min() + TOLERANCE.rounding)
        return color.shape[:2] == shape and bool(differences[index - first] <= limit)


class PictureCheck:
    """Compares frames with the views and the report of a result that has no fingerprints."""

    def __init__(self, folder: Path, run: dict[str, Any], entries: list[Entry]) -> None:
        self._folder, visit = folder, run.get("visit", 1)
        self._views: dict[tuple[str, int], list[dict[str, Any]]] = defaultdict(list)
        for view in (view for entry in entries for view in entry["views"]):
            if visit == 1 or view["image"].endswith(f"visit{visit}.png"):
                self._views[view["frame"], view["stamp_ns"]].append(view)
        self._snapshots: dict[str, str] = {}
        if "visit" in run:  # Version 0.1.0 drew the outlines into the report's frames.
            with contextlib.suppress(OSError, ValueError):
                self._snapshots = {each.name: each.image for each in snapshots_in(folder / REPORT)}

    def also_needs(self, line: Line) -> bool:
        """Return whether the result has a picture of this frame, which vouches for the others."""
        return (line["frame"], line["stamp_ns"]) in self._views or line["frame"] in self._snapshots

    def fits(self, line: Line, color: np.ndarray) -> bool:
        """Return whether `color` agrees with every picture that the result has of that line."""
        return all(
            kept.shape == fresh.shape
            and _difference(_centred(kept) @ LUMA[:, None], _centred(fresh))[0] <= TOLERANCE.picture
            for kept, fresh in self._pairs(line, color)
        )

    def _pairs(self, line: Line, color: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for view in self._views.get((line["frame"], line["stamp_ns"]), ()):
            x, y, width, height = view["roi"]
            crop = color[y : y + height, x : x + width]
            with contextlib.suppress(DamagedFrameError):
                yield read_own_image(self._folder, view["image"]), crop
        if uri := self._snapshots.get(line["frame"]):
            jpeg = base64.b64decode(uri.partition(",")[2])
            kept = decode_image(jpeg, self._folder / REPORT, cv2.IMREAD_COLOR)[..., ::-1]
            size = math.ceil(kept.shape[1] / 2), math.ceil(kept.shape[0] / 2)  # hides JPEG's noise
            first, second = (
                cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (kept, color)
            )
            yield first, second


def _centred(rgb: np.ndarray) -> np.ndarray:
    pixels = rgb.reshape(-1, 3)
    return pixels - pixels.mean(axis=0)


def _difference(greys: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """Return the RMS difference of each of NxK grey columns from its best mix of Nx3 colours.

    Decoders disagree on a video's colour matrix and range, which only mixes the channels linearly.
    """
    mixes = LUMA[:, None], np.linalg.lstsq(rgb, greys, rcond=None)[0]
    plain, fitted = (np.sqrt(np.mean((greys - rgb @ mix) ** 2, axis=0)) for mix in mixes)
    return np.where(plain > TOLERANCE.before_color_fit, plain, fitted)
