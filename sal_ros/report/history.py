"""Who was seen when, and from where: read back from `frames.jsonl` in bounded memory."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

TIMELINE_STEPS = 400
MOST_LINES = 4000  # that are parsed, so that a node can still end quickly after hours


@dataclass
class History:
    steps: int
    duration: float = 0.0  # seconds
    # Both by candidate; the first holds steps.
    seen: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    seconds_seen: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    times: dict[int, float] = field(default_factory=dict)  # of the frames that were asked for
    # The first camera's positions, by frame id.
    path: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))

    def spans(self, candidate_id: int) -> list[tuple[int, int]]:
        """The first step and the length of each stretch in which a candidate was seen."""
        seen = self.seen[candidate_id]
        starts, ends = (
            sorted(step for step in seen if step + side not in seen) for side in (-1, 1)
        )
        return [(start, end - start + 1) for start, end in zip(starts, ends, strict=True)]


def read_history(
    folder: Path, candidates: list[dict[str, Any]], frame_count: int, timed: set[int]
) -> History:
    owners = {id: entry["id"] for entry in candidates for id in [entry["id"], *entry["merged"]]}
    history = History(steps=max(min(frame_count, TIMELINE_STEPS), 1))
    last_stamp, last_step, first_camera = None, -1, None
    for number, line in _sampled_lines(folder, frame_count // MOST_LINES + 1, timed):
        gap = 0 if last_stamp is None else max(line["stamp_ns"] - last_stamp, 0) / 1e9
        step = number * history.steps // max(frame_count, 1)
        history.duration += gap
        if number in timed:
            history.times[number] = history.duration
        for owner in {owners[found["id"]] for found in line["objects"] if found["id"] in owners}:
            history.seen[owner].add(step)
            history.seconds_seen[owner] += gap
        last_stamp, first_camera = line["stamp_ns"], first_camera or line.get("camera")
        if line["pose"] and step != last_step and line.get("camera") == first_camera:
            history.path[line["world_frame"]].append(np.array(line["pose"])[:3, 3])
            last_step = step
    return history


def _sampled_lines(folder: Path, spacing: int, wanted: set[int]) -> Iterator[tuple[int, Any]]:
    # A full disk may have left no file, or a last line that is cut short.
    with (
        contextlib.suppress(FileNotFoundError, ValueError),
        (folder / "frames.jsonl").open("rb") as lines,
    ):
        for number, line in enumerate(lines):
            if number % spacing == 0 or number in wanted:
                yield number, json.loads(line)
