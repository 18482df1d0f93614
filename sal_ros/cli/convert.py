"""`sal-ros convert`."""

import contextlib
import logging
from pathlib import Path

from sal_ros.cli.main import INTERRUPTED
from sal_ros.cli.terminal import DONE, INCOMPLETE, stop_requests, with_progress
from sal_ros.config import Config
from sal_ros.io.bags.writer import BagWriter
from sal_ros.io.source import ReadOptions, Skipped
from sal_ros.io.sources import open_source

logger = logging.getLogger(__name__)


def convert_to_bag(
    path: Path, bag: Path, storage: str, config: Config, options: ReadOptions
) -> int:
    writer, source = BagWriter(bag, storage), open_source(path, config, options)
    written = skipped = 0
    with stop_requests() as stop, contextlib.closing(writer):
        for reading in with_progress(source.readings(), "Converting", source.expected_readings):
            if isinstance(reading, Skipped):
                logger.warning("Skipped frame %s: %s", *reading)
                skipped += 1
            else:
                writer.add(reading)
                written += 1
            if stop.is_set():
                break
    print(f"Wrote {written} frames to {bag}.", *source.losses)
    return INTERRUPTED if stop.is_set() else INCOMPLETE if skipped or source.losses else DONE
