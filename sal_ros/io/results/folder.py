"""Writes the result folder. Whenever a run stops, what is on disk is valid."""

import json
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

import sal_ros
from sal_ros.config import Config
from sal_ros.io.images import encode_image
from sal_ros.io.results.candidate_store import FORMAT, CandidateStore, box_entry
from sal_ros.io.results.claim import files_of_result
from sal_ros.io.results.files import FRAMES, GENERATOR, PROPOSALS, REPORT, RUN
from sal_ros.io.results.ownership import writing_to
from sal_ros.io.results.rle import coco_rle
from sal_ros.mapping.candidate import Candidate
from sal_ros.result import Result

CHECKPOINT_TIME = 30.0  # seconds of work that a killed run can lose from its candidates


class ResultFolder:
    """It needs a folder without a result, which `claim` provides."""

    def __init__(
        self, path: Path, config: Config, about: dict[str, Any], proposal_count: int = 0
    ) -> None:
        """`about` describes the input, for `run.json`."""
        self.path, self.files = path, files_of_result(path)
        self.frames_read = 0
        self.skipped: list[dict[str, str]] = []
        self._config, self._about, self._proposal_count = config, about, proposal_count
        self._seconds: Counter[str] = Counter()
        self._store = CandidateStore(self.files, config.tracking.max_views)
        self._saved_at = time.monotonic()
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
        with writing_to(self.path):
            if labels:
                pixels = result.labels if is_wide else result.labels.astype(np.uint16)
                self.files.write(labels, encode_image(pixels, Path(labels).suffix), is_final=True)
            self._append(FRAMES, _frame_line(result, labels, source_name))
            if self._proposal_count:
                self._append(PROPOSALS, _proposals_line(result, self._proposal_count))
        self.retire(result.retired, result.withdrawn)
        self.frames_read += 1
        self._seconds.update(result.timings)

    def retire(self, candidates: list[Candidate], withdrawn: Iterable[int] = ()) -> None:
        """Keep the views and clouds of candidates that leave memory, and unlist the withdrawn."""
        for id in withdrawn:
            self._store.remove(id)
        with writing_to(self.path):
            for candidate in candidates:
                self._store.add(candidate, is_retiring=True)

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
        description = json.dumps(run, indent=2).encode()
        with writing_to(self.path):
            if RUN not in self.files:  # From here on the folder is known as a result.
                self.files.write(RUN, description)
            for candidate in candidates:
                self._store.add(candidate)
            self._store.write_listing()
            self.files.seal()
            self.files.write(RUN, description)
        self._saved_at = time.monotonic()

    def write_report(self, page: bytes) -> None:
        with writing_to(self.path):
            self.files.write(REPORT, page)

    def _append(self, name: str, line: dict[str, Any]) -> None:
        self.files.append(name, json.dumps(line).encode() + b"\n")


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
