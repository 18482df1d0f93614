"""Reads a result's frames, with their images from the recording that the result was made of."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from sal_ros.config import Config
from sal_ros.data.detection import Roi
from sal_ros.data.frame import Frame
from sal_ros.data.privacy import blanked
from sal_ros.errors import InputError
from sal_ros.exports.verification import FingerprintCheck, Line, PictureCheck
from sal_ros.geometry.camera import Camera
from sal_ros.io.ignore_masks import read_ignore_masks
from sal_ros.io.images import read_image
from sal_ros.io.label_images import LabelRuns
from sal_ros.io.results.entries import owners_of
from sal_ros.io.results.files import read_frame_lines
from sal_ros.io.results.hidden_pixels import decode_hidden
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.reading import refusing_damage
from sal_ros.io.source import Reading, ReadOptions
from sal_ros.io.sources import open_source

JPEG_QUALITY = 95
_READING = ("use_depth", "depth_scale", "depth_registered", "pair_tolerance", "fps")


class ExportedFrame(NamedTuple):
    """One frame of a result with everything that the exports write."""

    name: str
    stamp_ns: int
    camera_name: str
    camera: Camera | None
    pose: np.ndarray | None
    world_frame: str | None
    color: np.ndarray | None  # HxWx3 RGB, blanked as in the run; None without the recording
    labels: np.ndarray | None  # HxW candidate ids, with merged ids resolved; 0 for all else

    @property
    def jpeg(self) -> bytes:
        """The colour image encoded as JPEG."""
        assert self.color is not None
        bgr = cv2.cvtColor(self.color, cv2.COLOR_RGB2BGR)
        return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()

    def masks(self) -> Iterator[tuple[int, Roi, np.ndarray]]:
        """Yield the id of each candidate in this frame, its bounding box and the mask in that."""
        assert self.labels is not None
        for id, (y, x) in LabelRuns(self.labels).windows():
            roi = Roi(x.start, y.start, x.stop - x.start, y.stop - y.start)
            yield id, roi, self.labels[y, x] == id


class Recording:
    """Pairs a result's frames with their images in `input`. Without one, they have no images."""

    def __init__(
        self, folder: Path, run: dict[str, Any], entries: list[Entry], input: Path | None
    ) -> None:
        self._folder, self._run, self._input = folder, run, input
        self._owners = defaultdict(int, owners_of(entries))
        # A live node numbers its frames itself, so they are matched by stamp and not by name.
        self._is_live = "node" in run and "losses" not in run
        # The lines' objects are most of the file, and no export needs them.
        self._lines = [
            line | {"objects": None, "number": number}
            for number, line in enumerate(read_frame_lines(folder))
        ]
        self._check = (
            FingerprintCheck(folder, self._lines)
            if all("fingerprint" in line for line in self._lines)
            else PictureCheck(folder, run, entries)
        )

    def lines(self, every: int, needs_labels: bool) -> list[Line]:
        """Return the lines of `frames.jsonl` for every `every`-th frame of each camera."""
        counts: dict[Any, Iterator[int]] = defaultdict(itertools.count)
        wanted = (line for line in self._lines if line["labels"] or not needs_labels)
        return [line for line in wanted if next(counts[line.get("camera", "")]) % every == 0]

    def frames(self, lines: list[Line]) -> Iterator[ExportedFrame]:
        """Yield the frames of `lines`, or raise InputError if the recording is not the result's."""
        pairs = self._verified(lines) if self._input else ((line, None) for line in lines)
        for line, frame in pairs:
            labels, name = self._labels(line), line.get("camera", "")
            if frame and labels is not None and labels.shape != frame.color.shape[:2]:
                raise self._refusal(f"its frame {line['source']} has another size")
            known = self._run.get("intrinsics", {}).get(name)
            yield ExportedFrame(
                Path(line["frame"]).name,
                line["stamp_ns"],
                name,
                Camera(**known) if known else frame.camera if frame else None,
                line["pose"] and np.array(line["pose"], float),
                line["world_frame"],
                self._blanked(frame, line, labels) if frame else None,
                labels,
            )

    def _blanked(self, frame: Frame, line: Line, labels: np.ndarray | None) -> np.ndarray:
        """Blank the pixels that the run hid, except where the coarse stored mask covers objects."""
        if "hidden" not in line:
            mask = self._earlier_masks.get(frame.camera_name)
            return blanked(frame.color, dataclasses.replace(frame, ignore=mask).ignore)
        if not line["hidden"]:
            return frame.color
        with refusing_damage(self._folder):
            hidden = decode_hidden(line["hidden"], frame.color.shape[:2])
        return blanked(frame.color, hidden if labels is None else hidden & (labels == 0))

    @functools.cached_property
    def _earlier_masks(self) -> dict[str, np.ndarray]:
        """The ignore masks by camera, for older results that store only the path of `--ignore`."""
        if not (path := self._run.get("ignore")):
            return {}
        if not Path(path).exists():
            raise InputError(
                f"{self._folder} was made with the ignore mask {path}, which is not there. "
                "Put it back, or the export would show what it hid."
            )
        cameras = {str(line["camera"]) for line in self._lines if "camera" in line}
        return read_ignore_masks(Path(path), sorted(cameras))

    def _verified(self, lines: list[Line]) -> Iterator[tuple[Line, Frame]]:
        """Yield each line with its frame from the recording, checking that it is the same image.

        Masks on the wrong images would spoil a training set unnoticed.
        """
        readings, exported = self._readings(), {line["number"] for line in lines}
        for line in self._lines:
            if line["number"] in exported or self._check.also_needs(line):
                frame = self._frame_of(line, readings)
                if not self._check.fits(line, frame.color):
                    raise self._refusal(f"its frame {line['source']} is another picture")
                if line["number"] in exported:
                    yield line, frame

    def _readings(self) -> Iterator[Reading]:
        assert self._input
        given, settings = self._run.get("options", {}), self._run["settings"]
        options = {name: value for name, value in given.items() if name.endswith("_topic")}
        # Depth decides which frames there are and how they are turned, but needs intrinsics.
        values = {name: settings[name] for name in _READING if name in settings}
        values |= {"use_depth": False} if "calibration" in given or "node" in self._run else {}
        config = Config(use_poses=False, check_poses=False, check_images=False).updated(values)
        source = open_source(self._input, config, ReadOptions(**options))
        return (each for each in source.readings() if isinstance(each, Reading))

    def _frame_of(self, line: Line, readings: Iterator[Reading]) -> Frame:
        for frame, source_name, _ in readings:
            if self._is_live:
                if (frame.stamp_ns, frame.camera_name) == (
                    line["stamp_ns"],
                    line.get("camera", ""),
                ):
                    return frame
            elif line["source"] == (source_name or frame.name):
                return frame
        raise self._refusal(f"it lacks the frame {line['source']}")

    def _labels(self, line: Line) -> np.ndarray | None:
        if not line["labels"]:
            return None
        runs = LabelRuns(read_image(self._folder / "labels" / Path(line["labels"]).name))
        return runs.replaced(np.array([self._owners[id] for id in runs.ids.tolist()], np.int32))

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"{self._input} is not what {self._folder} was made of: {cause}. "
            "Give that recording with --input."
        )
