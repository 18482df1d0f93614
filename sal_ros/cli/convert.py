"""Implements `sal-ros convert`, which writes any recording as a ROS 2 bag."""

import contextlib
import logging
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from sal_ros.cli.job import with_first_frame_read
from sal_ros.cli.terminal import DONE, INCOMPLETE, INTERRUPTED, say, stop_requests, warn
from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.io.bags.writer import BagWriter
from sal_ros.io.native_paths import utf8_alias
from sal_ros.io.results.input_files import check_apart, mark_if_within
from sal_ros.io.results.locks import locked
from sal_ros.io.results.ownership import STATE
from sal_ros.io.source import Reading, ReadOptions, Skipped
from sal_ros.io.sources import open_source
from sal_ros.runtime.progress import tracked

logger = logging.getLogger(__name__)


def convert_to_bag(
    path: Path, bag: Path, storage: str, config: Config, options: ReadOptions
) -> int:
    """Write the recording at `path` as a new ROS 2 bag, and return the exit status."""
    check_apart(bag, path)
    written = skipped = 0
    with stop_requests() as stop, _new_bag(bag, storage, path) as writer:
        source = open_source(path, config, options, one_camera=True)
        readings = with_first_frame_read(source.readings())
        say(source.summary)
        for reading in tracked(readings, "Converting", source.expected_readings):
            if isinstance(reading, Skipped):
                logger.warning("Skipped frame %s: %s", *reading)
                skipped += 1
            else:
                writer.add(_with_utf8_name(reading))
                written += 1
            if stop.is_set():
                break
    for warning in source.warnings:
        warn(warning)
    say(f"Wrote {written} frames to {bag}.", *source.losses)
    return INTERRUPTED if stop.is_set() else INCOMPLETE if skipped or source.losses else DONE


@contextlib.contextmanager
def _new_bag(bag: Path, storage: str, input: Path) -> Iterator[BagWriter]:
    """Yield a writer to a hidden staging folder, so that a failure leaves no partial bag."""
    taken = InputError(f"{bag} exists already. Choose a new name for the bag.")
    if os.path.lexists(bag) and not bag.is_dir():
        raise taken
    with locked(bag):
        if any(entry.name != STATE for entry in bag.iterdir()):
            raise taken
        staged = bag / STATE / "staged"
        shutil.rmtree(staged, ignore_errors=True)  # A killed conversion may have left this folder.
        staged.mkdir()
        # `metadata.yaml` lists the bag's file as text, and sqlite3 takes its name for a URI.
        name = "".join(c if c.isprintable() and c not in "?#%" else "_" for c in bag.resolve().name)
        with utf8_alias(staged) as alias:
            try:
                with contextlib.closing(BagWriter(Path(alias, name), storage)) as writer:
                    yield writer
                mark_if_within(bag, [input])
                for file in (staged / name).glob("*"):
                    file.rename(bag / file.name)
            except InputError as error:
                raise InputError(str(error).replace(f"{alias}/{name}", str(bag))) from error
            finally:
                shutil.rmtree(staged)


def _with_utf8_name(reading: Reading) -> Reading:
    """Escape the bytes of a reading's source name that are not UTF-8, as ROS strings require."""
    name = reading.source_name or reading.frame.name or ""
    return reading._replace(source_name=name.encode(errors="backslashreplace").decode())
