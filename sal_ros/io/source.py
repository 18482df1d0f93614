"""The interface and the checks that all kinds of recording share."""

import abc
import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sal_ros.config import Config
from sal_ros.data.frame import Frame
from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.checks import FIRST_CHECKS, PERIOD, GeometryCheck
from sal_ros.io.geometry.depth_unit import DepthUnit

# A warning is given if a larger share of the frames has no pose. A few frames may lack one, since
# poses often begin or end a moment apart from the images.
UNPOSED_SHARE = 0.05


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading one recording, as opposed to the settings of the method."""

    calibration: Calibration | None = None
    color_topic: str = ""
    depth_topic: str = ""
    info_topic: str = ""
    world_frame: str = ""
    optical_frame: str = ""
    start: float = 0.0  # seconds after the first frame
    end: float = float("inf")
    every: int = 1
    earlier_worlds: frozenset[str] = frozenset()  # the frames of a continued map's given poses

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end or self.every < 1:
            raise InputError(
                f"start={self.start}, end={self.end}, every={self.every} selects nothing. "
                "Keep 0 <= start < end, in seconds after the first frame, and every >= 1."
            )


class Entry(NamedTuple):
    """A frame that has not been decoded yet. Call `load` before asking for the next entry."""

    name: str  # the frame's name
    stamp_ns: int | None  # None if the stamp is unreadable
    load: Callable[[], Frame]
    source_name: str | None = None  # the frame's name before `sal-ros convert`
    restarts: bool = False  # True if time has jumped back before this frame.


class Reading(NamedTuple):
    """A decoded frame, with the `source_name` and `restarts` of its `Entry`."""

    frame: Frame
    source_name: str | None
    restarts: bool


class Skipped(NamedTuple):
    """The name of a frame that could not be read, and the reason."""

    name: str
    reason: str


class Source(abc.ABC):
    """An opened recording, whose frames can be read any number of times."""

    def __init__(self, path: Path, options: ReadOptions, config: Config) -> None:
        self.path, self.options, self.config = path, options, config
        self.unit: DepthUnit | None = None  # None for colour only
        self.has_poses = False
        self.camera_names: list[str] = []  # empty unless there are several cameras
        self.start_ns: int | None = None  # the zero of `options.start`; None for the first frame
        self.start_time: datetime | None = None  # of stamp 0, if the stamps do not tell the date
        self.unposed_cause = ""  # why some frames lack a pose, if that is known
        self.facts: dict[str, str] = {}  # what was found and how it will be read
        self.frame_count: int | None = None  # of the whole recording, whatever `options` select
        self.losses: list[str] = []  # parts that could not be read; complete after reading
        self.warnings: list[str] = []  # other things a user has to know; complete after reading
        self._are_poses_optional = False

    @property
    def summary(self) -> str:
        """One line that says how the input is read."""
        return f"Reading {self.facts['layout']}; {summarise(self.facts)}"

    @abc.abstractmethod
    def entries(self) -> Iterator[Entry]:
        """Yield an undecoded entry for every frame of the recording, in order."""

    @property
    def expected_readings(self) -> int | None:
        """The number of frames that `readings` should yield, or None if that is not known."""
        is_whole = self.options.start == 0 and self.options.end == float("inf")
        return -(-self.frame_count // self.options.every) if self.frame_count and is_whole else None

    def make_poses_optional(self) -> None:
        """Check the first frames now. Poses that prove wrong later are dropped and not refused."""
        _ = self._geometry
        self._are_poses_optional = True

    def readings(self) -> Iterator[Reading | Skipped]:
        """Yield each frame that the options select, or a `Skipped` if it cannot be read.

        An error that would hold for all frames is raised instead.
        """
        has_frames = restarts = drops_poses = False
        first_problem, geometry = None, self._geometry
        posed: Counter[bool] = Counter()
        for number, entry in enumerate(self._in_span()):
            restarts |= entry.restarts
            if number % self.options.every:
                continue
            try:
                frame = entry.load()
            except InputError as error:
                if not has_frames and not isinstance(error, DamagedFrameError):
                    raise
                first_problem = first_problem or error
                yield Skipped(entry.name, str(error))
            else:
                if not drops_poses:
                    geometry.add(frame)
                    drops_poses = self._are_poses_optional and bool(geometry.pose_fault)
                    if drops_poses:
                        self.warn(
                            f"No pose is used from frame {entry.name} on. {geometry.pose_fault}"
                        )
                if drops_poses:
                    frame = replace(frame, pose=None, late_pose=None)
                self._refuse(geometry.image_fault, None if drops_poses else geometry.pose_fault)
                if warning := geometry.pose_warning:
                    self.warn(warning)
                posed[frame.pose is not None] += 1
                yield Reading(frame, entry.source_name, restarts and has_frames)
                has_frames, restarts = True, False
        if not has_frames:
            cause = first_problem or " ".join(self.losses) or "Check --start and --end."
            raise InputError(f"No frame of {self.path} could be read. {cause}")
        if self.has_poses and posed[False] > UNPOSED_SHARE * posed.total():
            self.warn(
                f"{posed[False]} of {posed.total()} frames have no pose, so their objects may have "
                f"no place in the poses' frame. {self.unposed_cause}".strip()
            )

    def warn(self, text: str) -> None:
        """Add a warning, unless an earlier pass through the recording has added it already."""
        if text not in self.warnings:
            self.warnings.append(text)

    def frames(self) -> Iterator[Frame]:
        """Yield the selected frames, leaving out those that cannot be read."""
        return (reading.frame for reading in self.readings() if isinstance(reading, Reading))

    @functools.cached_property
    def _geometry(self) -> GeometryCheck:
        """Check the first frames, so that wrong images, depth or poses are refused before a run."""
        check = self._look_ahead(PERIOD)
        self._refuse(check.image_fault)
        self._refuse(check.unit_fault, check.pose_fault)
        if self.has_poses and not check.is_settled and 0 < (self.frame_count or 0) <= FIRST_CHECKS:
            # A short sequence may be so sparse that only neighbouring frames overlap.
            self._refuse(self._look_ahead(period=1).pose_fault)
        check.restart()
        return check

    def _look_ahead(self, period: int) -> GeometryCheck:
        has_poses = self.has_poses and self.config.check_poses
        check = GeometryCheck(self.unit, has_poses, self.config.check_images, period)
        attempts = 0
        with contextlib.suppress(InputError):  # `readings` will meet the same error later.
            for entry in self._in_span():
                is_faulty = check.image_fault or check.pose_fault
                if check.is_settled or is_faulty or attempts == FIRST_CHECKS:
                    break
                if entry.stamp_ns is not None and check.is_due(entry.stamp_ns):
                    attempts += 1
                    with contextlib.suppress(DamagedFrameError):
                        check.add(entry.load())
            else:
                check.finish()
        return check

    def _refuse(self, *faults: str | None) -> None:
        if any(faults):
            raise InputError(f"{self.path}: {' '.join(filter(None, faults))}")

    def _in_span(self) -> Iterator[Entry]:
        elapsed_ns, last = 0, self.start_ns
        for entry in self.entries():
            if entry.stamp_ns is not None:
                elapsed_ns += 0 if last is None else max(entry.stamp_ns - last, 0)
                last = entry.stamp_ns
            if elapsed_ns / 1e9 >= self.options.end:
                return
            if elapsed_ns / 1e9 >= self.options.start:
                yield entry


def summarise(facts: dict[str, str]) -> str:
    """Return one line with the depth, unit, intrinsics and poses among a source's facts."""
    shown_facts = [name for name in ("depth", "unit", "intrinsics", "poses") if name in facts]
    return "; ".join(f"{name}: {facts[name]}" for name in shown_facts) + "."


def describe_calibration(calibration: Calibration | None, origin: str) -> str:
    """Return the intrinsics and their origin as a short text, or "none" without a calibration."""
    if calibration is None:
        return "none"
    camera = calibration.camera
    lens = f", {camera.distortion_model} distortion" if camera.distortion else ""
    return (
        f"fx {camera.fx:g}, fy {camera.fy:g}, cx {camera.cx:g}, cy {camera.cy:g}{lens} ({origin})"
    )
