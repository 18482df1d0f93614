"""The result folder of a node's run, written on a thread of its own so that no frame waits."""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sal_ros.discovery import Discovery
from sal_ros.errors import InputError
from sal_ros.io.results.folder import CHECKPOINT_TIME
from sal_ros.io.results.locks import locked
from sal_ros.mapping.candidate import Candidate
from sal_ros.nodes.runtime.health import Problems
from sal_ros.result import Result

BACKLOG = 45  # frames that may wait for the disk, at about 3 MB each


class Archive:
    """Each run takes a folder that did not exist before, so none can replace another's result.

    Call it between two frames. With `is_live`, a frame that finds the backlog full is left out of
    the folder; otherwise it waits.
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

        self._root = root.expanduser().absolute()
        self._make_recorder = lambda path: Recorder(path, discovery.config, about)
        self._recorder: Recorder | None = None
        self._discovery, self._problems, self._is_live = discovery, problems, is_live
        self._writer = ThreadPoolExecutor(1, "archive")
        self._room = threading.Semaphore(BACKLOG)
        self._saved_at, self._left_out = time.monotonic(), 0
        self._lock = contextlib.ExitStack()
        try:
            self._root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._refusal(error.strerror) from error
        if not os.access(self._root, os.W_OK):
            raise self._refusal("Permission denied")

    @property
    def path(self) -> Path | None:
        """None until the first frame, so that an idle node leaves nothing behind."""
        return self._recorder.folder.path if self._recorder else None

    def add(self, result: Result, source_name: str | None) -> None:
        if not self._room.acquire(blocking=not self._is_live):
            self._left_out += 1
            self._problems.warn(
                "Saving does not keep up, so frames are missing from the result folder. "
                "Use a faster disk, or save fewer labels."
            )
            if result.retired or result.withdrawn:  # No later frame tells of these.
                self._start(self._retire, result.retired, result.withdrawn)
            return
        self._start(self._write_frame, result, source_name)
        if time.monotonic() - self._saved_at > CHECKPOINT_TIME:
            self.checkpoint()

    def skip(self, name: str, reason: str) -> None:
        self._start(self._write_skip, name, reason)

    def checkpoint(self) -> None:
        """The candidates alone."""
        self._saved_at = time.monotonic()
        self._start(self._write_candidates, self._discovery.candidates(), self._notes())

    def save(self, finished: bool, **notes: Any) -> "Future[Path | None]":
        """With the report. The future has the folder, if there is one yet, or the error."""
        candidates = self._discovery.candidates()
        return self._writer.submit(self._write_all, candidates, finished, self._notes() | notes)

    def close(self) -> None:
        """Leave the folder to others."""
        self._writer.shutdown()
        self._lock.close()

    def _notes(self) -> dict[str, Any]:
        return {"settings": self._discovery.config.by_name(), "frames_not_saved": self._left_out}

    def _start(self, job: Callable[..., Any], *arguments: Any) -> None:
        def guarded() -> None:
            with self._problems.caught():  # A full disk must not blind the robot.
                job(*arguments)

        self._writer.submit(guarded)

    def _write_frame(self, result: Result, source_name: str | None) -> None:
        try:
            self._recorder = self._recorder or self._make_recorder(self._folder)
            self._recorder.add(result, source_name)
        finally:
            self._room.release()

    def _write_skip(self, name: str, reason: str) -> None:
        if self._recorder:
            self._recorder.folder.skip(name, reason)

    def _retire(self, candidates: list[Candidate], withdrawn: list[int]) -> None:
        if self._recorder:
            self._recorder.folder.retire(candidates, withdrawn)

    def _write_candidates(self, candidates: list[Candidate], notes: dict[str, Any]) -> None:
        if self._recorder:
            self._recorder.folder.save(candidates, False, **notes)

    def _write_all(
        self, candidates: list[Candidate], finished: bool, notes: dict[str, Any]
    ) -> Path | None:
        if self._recorder and self._recorder.folder.frames_read:
            self._recorder.save(candidates, finished, **notes)
        return self.path

    @functools.cached_property
    def _folder(self) -> Path:
        try:
            numbers = [path.name.removeprefix("run_") for path in self._root.glob("run_*")]
            number = max((int(each) for each in numbers if each.isdecimal()), default=0)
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
