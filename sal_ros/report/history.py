"""Who was seen when, and from where: read back from `frames.jsonl` in bounded memory."""

import contextlib
import itertools
import json
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sal_ros.data.stamps import LONGEST_STEP_BACK

TIMELINE_STEPS = 300  # Gaps that are narrower than one are not drawn.
PATH_STEPS = 400
MOST_LINES = 4000  # that are parsed, so that a node can still end quickly after hours
SHORTEST_PAUSE, PAUSE_PERIODS = 1.0, 5  # seconds, and usual gaps between two frames

Span = tuple[float, float]  # seconds since the first frame


class _Line(NamedTuple):
    time: float
    camera: str | None
    ids: set[int]


class History:
    """`owners` has the candidate for each id in the frames; `timed` are some frames' numbers."""

    def __init__(
        self, folder: Path, owners: dict[int, int], frame_count: int, timed: set[int]
    ) -> None:
        self.times: dict[int, float] = {}  # of the frames in `timed`
        self.path: dict[str, list[np.ndarray]] = defaultdict(list)  # of the first camera, by frame
        self.start_ns, self._boxes = 0, set[bool]()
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
        return self._boxes == {False}

    def spans(self, id: int) -> list[Span]:
        return _joined(self._seen[id], self.duration / TIMELINE_STEPS)

    def seconds_seen(self, id: int) -> float:
        return sum(end - start for start, end in _joined(self._seen[id]))

    def _read(
        self, folder: Path, owners: dict[int, int], frame_count: int, timed: set[int]
    ) -> Iterator[_Line]:
        time, latest, first_camera, drawn = 0.0, None, None, -1
        # Odd, or of two cameras that take turns one would never be met.
        for number, line in _sampled_lines(folder, frame_count // MOST_LINES | 1, timed):
            stamp, camera = line["stamp_ns"], line.get("camera")
            if latest is None:
                self.start_ns, latest, first_camera = stamp, stamp, camera
            if not 0 <= latest - stamp <= LONGEST_STEP_BACK * bool(camera):  # Another may lag.
                time, latest = time + max(stamp - latest, 0) / 1e9, stamp
            if number in timed:
                self.times[number] = time
            step = number * PATH_STEPS // max(frame_count, 1)
            if line["pose"] and step != drawn and camera == first_camera:
                self.path[line["world_frame"]].append(np.array(line["pose"])[:3, 3])
                drawn = step
            self._boxes.update(found["box"] is not None for found in line["objects"])
            ids = {owners[found["id"]] for found in line["objects"] if found["id"] in owners}
            yield _Line(time, camera, ids)

    def _cover(self, lines: list[_Line]) -> Iterator[Span]:
        """The time that each of a camera's frames stands for, which a pause is no part of."""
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
