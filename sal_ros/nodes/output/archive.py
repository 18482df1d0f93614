"""The result folder of a node's run, written on a thread of its own so that no frame waits."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sal_ros.data.candidate import Candidate
from sal_ros.data.result import Result
from sal_ros.discovery import Discovery
from sal_ros.errors import InputError
from sal_ros.io.results.folder import Checkpoint, CheckpointTimer
from sal_ros.io.results.frame_records import FrameRecord, FrameRecords
from sal_ros.io.results.locks import locked
from sal_ros.nodes.runtime.health import Problems
from sal_ros.report.pictures import FrameStrip

if TYPE_CHECKING:
    from sal_ros.report.recorder import Recorder

BACKLOG = 45  # frames that may wait for the disk, with their label images
# The frame count assumed for a live run. Without it, the report's strip would compress every one of
# the first frames.
SHORT_RUN = 500


def runs_in(root: Path) -> dict[int, Path]:
    """Return the `run_NNNN` folders in `root` by their numbers."""
    numbers = {path: path.name.removeprefix("run_") for path in root.glob("run_*")}
    return {int(number): path for path, number in numbers.items() if number.isdecimal()}


class Archive:
    """Saves a node's run into a new `run_NNNN` folder, so that it never replaces another result.

    Call its methods between two frames. With `is_live`, a frame that finds the backlog full is left
    out of the folder; otherwise the frame waits.
    """

    def __init__(
        self,
        root: Path,
        discovery: Discovery,
        about: dict[str, Any],
        problems: Problems,
        is_live: bool,
    ) -> None:
        from sal_ros.report.recorder import Recorder  # Only a node that saves needs Jinja2.

        self._root, self._about = root.expanduser().absolute(), about
        self._records, self._strip = (
            FrameRecords(discovery.config.output),
            FrameStrip(discovery.config.output, SHORT_RUN * is_live),
        )
        self._make_recorder = functools.partial(
            Recorder,
            config=discovery.config,
            about=about | {"first_id": discovery.next_id},
            strip=self._strip,
            origin=discovery.origin,
        )
        self._recorder: Recorder | None = None
        self._discovery, self._problems, self._is_live = discovery, problems, is_live
        self._writer = ThreadPoolExecutor(1, "archive")
        self._room = threading.Semaphore(BACKLOG)
        self._checkpoints, self._left_out = CheckpointTimer(discovery), 0
        self._has_changed = False  # True if the map has changed since the last checkpoint.
        self._has_begun = False
        self._lock = contextlib.ExitStack()
        try:
            self._root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._refusal(error.strerror) from error
        if not os.access(self._root, os.W_OK):
            raise self._refusal("Permission denied")

    @property
    def path(self) -> Path | None:
        """The result folder; None before the first frame or edit, so an idle node leaves none."""
        return self._recorder.folder.path if self._recorder else None

    def entry_of(self, id: int) -> tuple[Path, str] | None:
        """Return the result folder and a candidate's JSON entry in it, or None, on any thread."""
        folder = self._recorder and self._recorder.folder
        return (folder.path, text) if folder and (text := folder.store.text_of(id)) else None

    def note_change(self) -> None:
        """Record that the map has changed, so that the next checkpoint writes it."""
        self._has_changed = self._has_begun = True

    def add(self, result: Result, source_name: str | None) -> None:
        """Queue a frame's result for writing, and a checkpoint if one is due."""
        self.note_change()
        if not self._room.acquire(blocking=not self._is_live):
            self._left_out += 1
            self._problems.warn(
                "Saving does not keep up, so frames are missing from the result folder. "
                "Use a faster disk, or save fewer labels."
            )
            if result.retired or result.withdrawn:  # No later frame reports these again.
                self._start(self._retire, result.retired, result.withdrawn)
        else:
            self._strip.add(result)
            self._start(self._write_frame, self._records.of(result, source_name))
        self.checkpoint_if_due()

    def unlist(self, ids: list[int]) -> None:
        """Queue the removal of some objects from the result folder."""
        self._start(self._retire, [], ids)

    def skip(self, name: str, reason: str) -> None:
        """Queue a note that the frame `name` was skipped, and why."""
        self._start(self._write_skip, name, reason)

    def checkpoint_if_due(self) -> None:
        """Queue a checkpoint if the checkpoint timer says that it is time."""
        if self._checkpoints.is_due:
            self.checkpoint()

    def checkpoint(self) -> None:
        """Queue writing the candidates and the map, without the report, if they have changed."""
        if self._has_changed:
            self._has_changed = False
            self._start(self._write_checkpoint, self._checkpoints.take(), self._notes())

    def save(self, finished: bool, is_last: bool = False, **notes: Any) -> "Future[Path | None]":
        """Queue writing the candidates, the map and the report, with `notes` in `run.json`.

        The future gives the folder, or None if there is none yet, and raises any error of writing.
        """
        checkpoint = self._checkpoints.take(is_last) if self._has_begun else None
        if checkpoint and not (checkpoint.candidates or self._has_changed):
            checkpoint = Checkpoint([])  # A lifecycle's cleanup must not empty the saved map.
        return self._writer.submit(self._write_all, checkpoint, finished, self._notes() | notes)

    def successor(self) -> "Archive":
        """Return an archive for the next round, which gets a folder of its own beside this one."""
        return Archive(self._root, self._discovery, self._about, self._problems, self._is_live)

    def close(self) -> None:
        """Wait for all queued writing, close the map, and release the folder's lock."""
        self._writer.shutdown()
        if self._recorder:
            with self._problems.caught():
                self._recorder.folder.close()
        self._lock.close()

    def _notes(self) -> dict[str, Any]:
        return {"settings": self._discovery.config.by_name(), "frames_not_saved": self._left_out}

    def _start(self, job: Callable[..., Any], *arguments: Any) -> None:
        def guarded() -> None:
            with self._problems.caught():  # A full disk must not stop discovery.
                job(*arguments)

        self._writer.submit(guarded)

    def _opened(self) -> "Recorder":
        self._recorder = self._recorder or self._make_recorder(self._folder)
        return self._recorder

    def _write_frame(self, record: FrameRecord) -> None:
        try:
            self._opened().folder.write(record)
        finally:
            self._room.release()

    def _write_skip(self, name: str, reason: str) -> None:
        if self._recorder:
            self._recorder.folder.skip(name, reason)

    def _retire(self, candidates: list[Candidate], withdrawn: list[int]) -> None:
        self._opened().folder.retire(candidates, withdrawn)

    def _write_checkpoint(self, checkpoint: Checkpoint, notes: dict[str, Any]) -> None:
        self._opened().folder.save(checkpoint, False, **notes)

    def _write_all(
        self, checkpoint: Checkpoint | None, finished: bool, notes: dict[str, Any]
    ) -> Path | None:
        if checkpoint:
            self._opened().save(checkpoint, finished, **notes)
        return self.path

    @functools.cached_property
    def _folder(self) -> Path:
        try:
            number = max(runs_in(self._root), default=0)
            while True:
                number += 1
                with contextlib.suppress(FileExistsError):  # Another node has just taken it.
                    (path := self._root / f"run_{number:04d}").mkdir()
                    self._lock.enter_context(locked(path))
                    return path
        except OSError as error:
            raise self._refusal(error.strerror) from error

    def _refusal(self, cause: str | None) -> InputError:
        return InputError(f"Cannot write to {self._root}: {cause}. Choose another output_dir.")
