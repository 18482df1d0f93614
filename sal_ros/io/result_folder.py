"""Writes the result folder. Whenever a run stops, what is on disk is valid."""

import contextlib
import json
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import sal_ros
from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.io import ownership
from sal_ros.io.candidate_store import FORMAT, CandidateStore, box_entry
from sal_ros.io.images import encode_image
from sal_ros.io.result_files import GENERATOR, replace_atomically
from sal_ros.io.rle import coco_rle
from sal_ros.result import Result
from sal_ros.tracking.candidate import Candidate

CHECKPOINT_TIME = 30.0  # seconds of work that a killed run can lose from its candidates


class ResultFolder:
    """Creating one replaces an earlier result there, so call `ownership.check_output` first."""

    def __init__(
        self, path: Path, config: Config, about: dict[str, Any], proposal_count: int = 0
    ) -> None:
        """`about` describes the input, for `run.json`."""
        self.path = path
        self.frames_read = 0
        self.skipped: list[dict[str, str]] = []
        self._config, self._about, self._proposal_count = config, about, proposal_count
        self._seconds: Counter[str] = Counter()
        self._store = CandidateStore(path, config.tracking.max_views)
        self._saved_at = time.monotonic()
        with self._writing():
            ownership.remove_earlier_run(path)
            path.mkdir(parents=True, exist_ok=True)
        self.save([])

    @property
    def candidate_count(self) -> int:
        return len(self._store)

    @property
    def is_checkpoint_due(self) -> bool:
        return time.monotonic() - self._saved_at > CHECKPOINT_TIME

    def add(self, result: Result, source_name: str | None = None) -> None:
        frame, every = result.frame, self._config.output.labels_every
        labels = None
        if every and self.frames_read % every == 0:
            is_wide = any(found.id > np.iinfo(np.uint16).max for found in result.objects)
            labels = f"labels/{frame.name}.{'tif' if is_wide else 'png'}"
        with self._writing():
            if labels and (self.path / labels).exists():
                raise InputError(
                    f"{self.path / labels} exists and is not ours to replace. Move it away."
                )
            # The line comes first: it is what marks the label image as ours.
            self._append("frames.jsonl", _frame_line(result, labels, source_name))
            if labels:
                pixels = result.labels if is_wide else result.labels.astype(np.uint16)
                self._write_image(labels, pixels)
            if self._proposal_count:
                self._append("proposals.jsonl", _proposals_line(result, self._proposal_count))
            for candidate in result.retired:
                self._store.add(candidate, is_retiring=True)
        self.frames_read += 1
        self._seconds.update(result.timings)

    def skip(self, name: str, reason: str) -> None:
        self.skipped.append({"frame": name, "reason": reason})

    def save(self, candidates: list[Candidate], finished: bool = False, **notes: Any) -> None:
        """Bring the candidates up to date. Those that were stored before and are not given stay."""
        run = {
            "format": FORMAT,
            "generator": GENERATOR,
            "version": sal_ros.__version__,
            **self._about,
            "settings": self._config.by_name(),
            "frames_read": self.frames_read,
            "frames_skipped": len(self.skipped),
            "skipped": self.skipped,
            "seconds_per_stage": {stage: round(total, 4) for stage, total in self._seconds.items()},
            "finished": finished,
            **notes,
        }
        with self._writing():
            if not self.frames_read:  # From here on the folder is known to be ours.
                replace_atomically(self.path / "run.json", json.dumps(run, indent=2))
            for candidate in candidates:
                self._store.add(candidate)
            self._store.write_listing()
            replace_atomically(self.path / "run.json", json.dumps(run, indent=2))
        self._saved_at = time.monotonic()

    def write_report(self, page: str) -> None:
        with self._writing():
            replace_atomically(self.path / "report.html", page)

    def _write_image(self, name: str, image: np.ndarray) -> None:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_image(image, path.suffix))

    def _append(self, name: str, line: dict[str, Any]) -> None:
        with (self.path / name).open("a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. "
                "Free some space or choose another folder."
            ) from error


def _frame_line(result: Result, labels: str | None, source_name: str | None) -> dict[str, Any]:
    return {
        "frame": result.frame.name,
        "source": source_name or result.frame.name,
        "stamp_ns": result.frame.stamp_ns,
        "labels": labels,
        "world_frame": result.world_frame,
        "pose": None if result.pose is None else result.pose.round(6).tolist(),
        "objects": [
            {
                "id": found.id,
                "score": round(found.score, 4),
                "bbox": found.roi,
                "box": box_entry(found.box),
            }
            for found in result.objects
        ],
    }


def _proposals_line(result: Result, count: int) -> dict[str, Any]:
    proposals = [
        {
            "id": proposal.id,
            "score": round(proposal.score, 5),
            "bbox": proposal.roi,
            "segmentation": coco_rle(proposal, *result.labels.shape),
        }
        for proposal in result.proposals[:count]
    ]
    return {"frame": result.frame.name, "stamp_ns": result.frame.stamp_ns, "proposals": proposals}
