"""Writes the result folder. Whenever a run stops, what is on disk is valid."""

import dataclasses
import json
import math
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import sal_ros
from sal_ros.config import Config
from sal_ros.data.candidate import Candidate
from sal_ros.data.look import Look, Subject
from sal_ros.data.result import Result
from sal_ros.discovery import Discovery
from sal_ros.geometry.camera import Camera
from sal_ros.io.images import encode_image
from sal_ros.io.results.candidate_store import CandidateStore
from sal_ros.io.results.claim import files_of_result
from sal_ros.io.results.files import FORMAT, FRAMES, GENERATOR, PROPOSALS, REPORT, RUN, earlier_run
from sal_ros.io.results.frame_records import FrameRecord, FrameRecords
from sal_ros.io.results.inherited_pictures import InheritedPictures
from sal_ros.io.results.map_looks import write_looks
from sal_ros.io.results.map_store import MapStore
from sal_ros.io.results.map_surfaces import surface_entry
from sal_ros.io.results.ownership import writing_to
from sal_ros.state.saved_map import Origin, SavedMap

CHECKPOINT_TIME = 20.0  # seconds; with the time for writing, a killed run loses less than 30
# A checkpoint reserves this many further ids, so that ids which a killed run gave out after it are
# not used again. The next checkpoint is due when half of them are spent.
RESERVED_IDS = 2000


class Checkpoint(NamedTuple):
    """The state of a run, taken between two frames. Any thread may write it to disk."""

    candidates: list[Candidate]
    map: SavedMap | None = None
    is_lost: bool = False
    is_last: bool = False  # True if no further id will be given out.

    @classmethod
    def of(cls, discovery: Discovery, is_last: bool = False) -> "Checkpoint":
        """Take a checkpoint of a `Discovery`, which must not be processing a frame."""
        saved = discovery.snapshot()
        # Only the saved histories say where a thing that is still in a hand was last seen.
        candidates = [
            dataclasses.replace(each, history=saved.objects.details[each.id].history)
            if each.was_handled
            else each
            for each in discovery.found_objects()
        ]
        return cls(candidates, saved, discovery.is_lost, is_last)


class CheckpointTimer:
    """Decides when a run's next checkpoint is due, and takes it. Stills need no reserved ids."""

    def __init__(self, discovery: Discovery, are_stills: bool = False) -> None:
        self._discovery, self._spare_ids = discovery, math.inf if are_stills else RESERVED_IDS / 2
        self._time, self._next_id = -math.inf, 0

    @property
    def is_due(self) -> bool:
        """True if the last checkpoint is too old, or half of its reserved ids are spent."""
        needs_ids = self._discovery.next_id - self._next_id > self._spare_ids
        return needs_ids or time.monotonic() - self._time > CHECKPOINT_TIME

    def take(self, is_last: bool = False) -> Checkpoint:
        """Take a checkpoint, and restart the timer."""
        self._time, self._next_id = time.monotonic(), self._discovery.next_id
        return Checkpoint.of(self._discovery, is_last)


class ResultFolder:
    """Writes a run's frames, candidates and map into a folder that `claim.new_result` provides."""

    def __init__(
        self,
        path: Path,
        config: Config,
        about: dict[str, Any],
        proposal_count: int = 0,
        origin: Origin | None = None,
    ) -> None:
        """Begin an empty result, or one with the candidates of the loaded map's `origin`.

        `about` describes the input, for `run.json`. Its `start_time` is the time of stamp 0.
        """
        self.path, self.files = path, files_of_result(path)
        self.frames_read = 0
        self.skipped: list[dict[str, str]] = []
        self._config = config
        self._records = FrameRecords(config.output, bool(about.get("stills")), proposal_count)
        self._cameras: dict[str, Camera] = {}
        self._estimated_cameras: dict[str, Camera] = {}
        self._seconds: Counter[str] = Counter()
        visit = origin.visit + 1 if origin else 1
        earlier = origin and {"folder": str(origin.folder), "fingerprint": origin.fingerprint}
        self._about = {**about, "visit": visit, "earlier": earlier, "has_map": False}
        start_times = dict(((origin and earlier_run(origin.folder)) or {}).get("start_times", {}))
        if start_time := self._about.pop("start_time", None):
            start_times[str(visit)] = start_time
        self._about["start_times"] = start_times
        self.store = CandidateStore(self.files, config.tracking.max_views, visit)
        self._map_store = MapStore(self.files, visit)
        self._looks: dict[Subject, Look] = {}  # as they were last written
        self._inherited = set(origin.entries if origin else ())
        self._pictures: InheritedPictures | None = None
        self.save(Checkpoint([]))
        if origin:
            self._pictures = InheritedPictures(self.files, origin, config.output.whole_frames)
            with writing_to(path):
                self.store.inherit(self._pictures.origin)
                self._pictures.redact()

    def add(self, result: Result, source_name: str | None = None) -> None:
        """Write one frame's result. `source_name` is the frame's name before `sal-ros convert`."""
        self.write(self._records.of(result, source_name))

    def write(self, record: FrameRecord) -> None:
        """Write one frame's record: its lines, its label image and the candidates that retire."""
        with writing_to(self.path):
            self._redact_inherited()
            if record.labels is not None:
                name = record.line["labels"]
                self.files.write(
                    name, encode_image(record.labels, Path(name).suffix), is_final=True
                )
            self._append(FRAMES, record.line)
            if record.proposals:
                self._append(PROPOSALS, record.proposals)
            if record.still_objects:
                self.store.add_still(record.still_objects)
        if record.camera:
            self._cameras[record.line.get("camera", "")] = record.camera
        if record.estimated_camera:
            self._estimated_cameras[record.line.get("camera", "")] = record.estimated_camera
        self.retire(record.retired, record.withdrawn)
        self.frames_read += 1
        self._seconds.update(record.timings)

    def retire(self, candidates: list[Candidate], withdrawn: Iterable[int] = ()) -> None:
        """Keep the views and clouds of candidates that leave memory, and unlist the withdrawn."""
        for id in withdrawn:
            self.store.remove(id)
        with writing_to(self.path):
            for candidate in candidates:
                self.store.add(candidate, is_retiring=True)

    def skip(self, name: str, reason: str) -> None:
        """Note a frame that could not be read, for `run.json`."""
        self.skipped.append({"frame": name, "reason": reason})

    def save(self, checkpoint: Checkpoint, finished: bool = False, **notes: Any) -> None:
        """Write the checkpoint's candidates and map, and `run.json` with any further `notes`.

        Candidates that were written before and are not in the checkpoint stay listed.
        """
        with writing_to(self.path):
            if RUN not in self.files:  # From here on the folder is known as a result.
                self.describe(finished, **notes)
            self._redact_inherited()
            if objects := checkpoint.map and checkpoint.map.objects:
                self.store.edits = objects.edits
                self.store.surfaces = [*map(surface_entry, objects.list_surfaces())]
            self.store.update(checkpoint.candidates)
            if checkpoint.map and self._inherited:
                self._unlist_forgotten(checkpoint.map)
            self.store.write_listing()
            if saved := checkpoint.map:
                # An object outside the workspace is in neither `entries` nor `listed`.
                entries, listed = self.store.texts, {each.id for each in checkpoint.candidates}
                ids = [id for id in saved.objects.details if id in entries or id in listed]
                next_id = saved.next_id + RESERVED_IDS * (not checkpoint.is_last)
                self._map_store.write(saved, ids, entries, self.store.surfaces, next_id)
                if saved.objects.looks != self._looks:
                    write_looks(self.path, saved.objects.looks)
                    self._looks = saved.objects.looks
                self._about |= {"has_map": True, "is_lost": checkpoint.is_lost, "next_id": next_id}
            self.store.remove_obsolete_files()
        if checkpoint.is_last:
            self.close()
        self.describe(finished, **notes)

    def describe(self, finished: bool, **notes: Any) -> None:
        """Write `run.json`, and close the map first if the run has finished."""
        if finished:
            self.close()
        run = {
            "format": FORMAT,
            "generator": GENERATOR,
            "version": sal_ros.__version__,
            **self._about,
            "settings": self._config.by_name(),
            "intrinsics": {name: vars(camera) for name, camera in self._cameras.items()},
            "estimated_intrinsics": {
                name: vars(camera) for name, camera in self._estimated_cameras.items()
            },
            "frames_read": self.frames_read,
            "frames_skipped": len(self.skipped),
            "skipped": self.skipped,
            "seconds_per_stage": {stage: round(total, 4) for stage, total in self._seconds.items()},
            "finished": finished,
            **notes,
        }
        with writing_to(self.path):
            self.files.seal()
            self.files.commit(RUN, json.dumps(run, indent=2).encode())

    def close(self) -> None:
        """Leave the map as one plain file, without SQLite's log. A later `save` opens it again."""
        with writing_to(self.path):
            self._map_store.close()

    def write_report(self, page: bytes) -> None:
        """Write the page `report.html`."""
        with writing_to(self.path):
            self.files.write(REPORT, page)

    def _redact_inherited(self) -> None:
        if self._pictures:
            self._pictures.redact()

    def _unlist_forgotten(self, saved: SavedMap) -> None:
        """Unlist the earlier visit's candidates that left the map before its first save."""
        for id in self._inherited - saved.objects.details.keys():
            self.store.remove(id)
        self._inherited = set()

    def _append(self, name: str, line: dict[str, Any]) -> None:
        self.files.append(name, json.dumps(line, separators=(",", ":")).encode() + b"\n")
