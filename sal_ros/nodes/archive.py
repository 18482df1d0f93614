"""The result folder of a node's run."""

import contextlib
import functools
import os
from pathlib import Path
from typing import Any

from sal_ros.discovery import Discovery
from sal_ros.errors import InputError
from sal_ros.io.locks import locked
from sal_ros.result import Result


class Archive:
    """Each run takes a folder that did not exist before, so none can replace another's result."""

    def __init__(self, root: Path, discovery: Discovery, about: dict[str, Any]) -> None:
        from sal_ros.report.recorder import Recorder  # Only a node that saves needs Jinja2.

        self._root = root.expanduser().absolute()
        self._make_recorder = lambda path: Recorder(path, discovery, about)
        self._recorder: Recorder | None = None
        self._discovery = discovery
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
        self._recorder = self._recorder or self._make_recorder(self._folder)
        self._recorder.add(result, source_name)
        self._recorder.checkpoint_if_due()

    def skip(self, name: str, reason: str) -> None:
        if self._recorder:
            self._recorder.folder.skip(name, reason)

    def checkpoint(self) -> None:
        """The candidates alone, which is quick."""
        if self._recorder:
            self._recorder.checkpoint()

    def save(self, finished: bool, **notes: Any) -> None:
        if self._recorder and self._recorder.folder.frames_read:
            settings = self._discovery.config.by_name()
            self._recorder.save(finished, settings=settings, **notes)

    def close(self) -> None:
        """Leave the folder to others."""
        self._lock.close()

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
