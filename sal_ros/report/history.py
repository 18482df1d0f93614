"""Reads from `frames.jsonl`, in bounded memory, when each candidate was seen and from where."""

import bisect
import contextlib
import itertools
import json
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sal_ros.data.stamps import LONGEST_STEP_BACK
from sal_ros.io.results.files import earlier_run
from sal_ros.io.results.times import time_of_day
from sal_ros.report.wording import seconds

TIMELINE_STEPS = 300  # Gaps narrower than one step of the timeline are not drawn.
PATH_STEPS = 400
# About this many lines are parsed, so that a node still ends quickly after hours.
MOST_LINES = 4000
# A gap between two frames is a pause if it exceeds both these seconds and this many usual gaps.
SHORTEST_PAUSE, PAUSE_PERIODS = 1.0, 5
_NOT_SEEN = (None, "gone", "not_seen")  # the changes that need no sighting in this visit

Span = tuple[float, float]  # seconds since the first frame


class _Line(NamedTuple):
    time: float
    camera: str | None
    ids: set[int]


class History:
    """The timeline of a result: when each candidate was seen, the pauses and the camera's path.

    `owners` maps each id in the frames to its candidate. `timed` holds the numbers of the frames
    whose times are wanted. Times are seconds since the first frame.
    """

    def __init__(
        self, folder: Path, owners: dict[int, int], frame_count: int, timed: set[int]
    ) -> None:
        self.times: dict[int, float] = {}  # The time of each frame in `timed`, by its number.
        # The first camera's positions, by world frame.
        self.path: dict[str, list[np.ndarray]] = defaultdict(list)
        self.start_ns, self._boxes = 0, set[bool]()
        self._run = earlier_run(folder) or {}
        # The time and the stamp at the start, and after each jump back of the stamps.
        self._starts: list[tuple[float, int]] = []
        self._seen: dict[int, list[Span]] = defaultdict(list)
        by_camera = defaultdict(list)
        for line in self._read(folder, owners, frame_count, timed):
            by_camera[line.camera].append(line)
        filmed = _joined(span for lines in by_camera.values() for span in self._cover(lines))
        self.duration = filmed[-1][1] if filmed else 0.0
        gaps = [(before[1], after[0]) for before, after in itertools.pairwise(filmed)]
        self.pauses = [(start, end) for start, end in gaps if end - start > SHORTEST_PAUSE / 2]

    @property
    def lacks_depth(self) -> bool:
        """True if objects were found but none of them has a 3D box."""
        return self._boxes == {False}

    def time_of_day(self, time: float) -> datetime | None:
        """Return the time of day at some seconds since the first frame, or None if unknown."""
        if not self._starts or self._run.get("stills"):
            return None
        start, stamp = self._starts[bisect.bisect_left(self._starts, (time,), lo=1) - 1]
        return time_of_day(self._run, stamp + round((time - start) * 1e9), self._run.get("visit"))

    def when(self, time: float) -> str:
        """Format seconds since the first frame as a time of day, or else as a duration."""
        known = self.time_of_day(time)
        return self._dated(known) if known else seconds(time)

    def when_stamped(self, stamp_ns: int, visit: int) -> str:
        """Format a stamp of any visit so that it can follow a verb, such as "at 14:03:27"."""
        if known := time_of_day(self._run, stamp_ns, visit):
            return f"at {self._dated(known)}"
        if visit != self._run.get("visit", 1):
            return f"in visit {visit}"
        return f"at {seconds(max(stamp_ns - self.start_ns, 0) / 1e9)}"

    def when_last_seen(self, entry: dict[str, Any]) -> str:
        """Format the time at which a candidate was last seen, as `when_stamped` does."""
        visit = self._run.get("visit", 1)
        if visit == 1 or self._seen[entry["id"]] or entry.get("change") not in _NOT_SEEN:
            return self.when_stamped(entry["last_seen_ns"], visit)
        known = time_of_day(self._run, entry["last_seen_ns"], None)
        return f"at {self._dated(known)}" if known else "in an earlier visit"

    def _dated(self, time: datetime) -> str:
        """The page's heading has the date of the first frame, so only other dates are named."""
        start = self.time_of_day(0)
        is_same_day = start and start.date() == time.date()
        return f"{time:%H:%M:%S}" if is_same_day else f"{time:%H:%M:%S on %Y-%m-%d}"

    def spans(self, id: int) -> list[Span]:
        """Return the time spans in which a candidate was seen, joining gaps too narrow to draw."""
        return _joined(self._seen[id], self.duration / TIMELINE_STEPS)

    def seconds_seen(self, id: int) -> float:
        """Return the total time for which a candidate was seen, in seconds."""
        return sum(end - start for start, end in _joined(self._seen[id]))

    def _read(
        self, folder: Path, owners: dict[int, int], frame_count: int, timed: set[int]
    ) -> Iterator[_Line]:
        time, latest, first_camera, drawn = 0.0, None, None, -1
        # The spacing is odd, or one of two alternating cameras would never be sampled.
        for number, line in _sampled_lines(folder, frame_count // MOST_LINES | 1, timed):
            stamp, camera = line["stamp_ns"], line.get("camera")
            if latest is None:
                self.start_ns, latest, first_camera = stamp, stamp, camera
                self._starts.append((time, stamp))
            # A small step back is one camera lagging behind another, and does not move the time.
            if not 0 <= latest - stamp <= LONGEST_STEP_BACK * bool(camera):
                if stamp < latest:
                    self._starts.append((time, stamp))
                time, latest = time + max(stamp - latest, 0) / 1e9, stamp
            if number in timed:
                self.times[number] = time
            step = number * PATH_STEPS // max(frame_count, 1)
            pose = line["pose"] or line.get("rough_pose")
            if pose and step != drawn and camera == first_camera:
                world = line["world_frame"] or line["rough_world_frame"]
                self.path[world].append(np.array(pose)[:3, 3])
                drawn = step
            self._boxes.update(found["box"] is not None for found in line["objects"])
            ids = {owners[found["id"]] for found in line["objects"] if found["id"] in owners}
            yield _Line(time, camera, ids)

    def _cover(self, lines: list[_Line]) -> Iterator[Span]:
        """Yield the time span of each of a camera's frames, without pauses, and note its ids."""
        gaps = [after.time - before.time for before, after in itertools.pairwise(lines)]
        usual = statistics.median_low(gaps or [0])
        for line, gap in zip(lines, [*gaps, usual], strict=True):
            is_pause = gap > max(SHORTEST_PAUSE, PAUSE_PERIODS * usual)
            yield (span := (line.time, line.time + (usual if is_pause else gap)))
            for id in line.ids:
                self._seen[id].append(span)


def _joined(spans: Iterable[Span], tolerance: float = 0.0) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + tolerance + 1e-6:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _sampled_lines(folder: Path, spacing: int, wanted: set[int]) -> Iterator[tuple[int, Any]]:
    # A full disk may have left no file, or a last line that is cut short.
    with (
        contextlib.suppress(FileNotFoundError, ValueError),
        (folder / "frames.jsonl").open("rb") as lines,
    ):
        for number, line in enumerate(lines):
            if number % spacing == 0 or number in wanted:
                yield number, json.loads(line)
