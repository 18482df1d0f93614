"""Implements `sal-ros export`, which writes a result in another program's format."""

import contextlib
import importlib.util
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sal_ros.cli.terminal import say, warn, with_progress
from sal_ros.errors import InputError, unknown_name
from sal_ros.export.inventory import Inventory
from sal_ros.export.recording import Recording
from sal_ros.export.spreadsheet import write_csv
from sal_ros.export.training_sets import write_coco, write_yolo
from sal_ros.io.native_paths import utf8_alias
from sal_ros.io.results.claim import reading_result
from sal_ros.io.results.input_files import check_apart
from sal_ros.io.results.listing import read_listing
from sal_ros.io.results.ownership import writing_to
from sal_ros.report.wording import counted
from sal_ros.runtime.missing_packages import how_to_add

SETS = {"coco": write_coco, "yolo": write_yolo}
FORMATS = (*SETS, "csv", "mcap", "rerun")


def export_result(result: Path, format: str, out: Path, input: Path | None, every: int) -> None:
    """Write every `every`-th frame and the candidates of a result to `out`, which must be new.

    `input` replaces the path of the recording that the result names.
    """
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    with reading_result(result):
        run, entries = read_listing(result)
        inventory, frames = Inventory(result, entries, run), ""
        if format == "csv":
            with _new_output(out, is_folder=False) as staged:
                write_csv(staged, inventory)
        else:
            write, input = _writer(format), input or _input_of(run, format in SETS)
            if input:
                check_apart(out, input)
            recording = Recording(result, run, entries, input)
            lines = recording.lines(every, needs_labels=format in SETS)
            if format in SETS and not lines:
                raise InputError(
                    f"{result} has no label images. Run again with output.labels_every above 0, "
                    "and in a node with save_labels."
                )
            with _new_output(out, is_folder=format in SETS) as staged:
                progress = with_progress(recording.frames(lines), "Exporting", len(lines))
                write(staged, inventory, progress, len(lines))
            frames = f" and {counted(len(lines), 'frame')}"
    noun = "object" if inventory.are_stills else "candidate"
    say(f"Wrote {counted(len(entries), noun)}{frames} to {out}.")


def _writer(format: str) -> Callable[..., None]:
    if format == "mcap":
        from sal_ros.export.mcap_file import write_mcap

        return write_mcap
    if format == "rerun":
        if not importlib.util.find_spec("rerun"):
            raise InputError(f"This needs the extra 'rerun'. {how_to_add('rerun', 'rerun-sdk')}")
        from sal_ros.export.rerun_file import write_rerun

        return write_rerun
    return SETS[format]


def _input_of(run: dict[str, Any], is_needed: bool) -> Path | None:
    if os.path.exists(run["input"]):
        return Path(run["input"])
    problem = f"The images are in the recording, and {run['input']} is not there."
    if is_needed:
        raise InputError(f"{problem} Give it with --input.")
    warn(f"{problem} They are left out, unless you give it with --input.")
    return None


@contextlib.contextmanager
def _new_output(out: Path, is_folder: bool) -> Iterator[Path]:
    """Yield a hidden path that becomes `out` on success, so that a failure leaves nothing."""

    def check() -> None:
        if os.path.lexists(out) and not (is_folder and out.is_dir() and not any(out.iterdir())):
            kind = "folder" if is_folder else "file"
            raise InputError(f"{out} exists already. Choose a new name for the {kind}.")

    check()
    target = out.resolve()
    with writing_to(target.parent):
        target.parent.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(prefix=".sal_ros_", dir=target.parent) as scratch,
            utf8_alias(Path(scratch)) as alias,
        ):
            yield Path(alias, "export")
            check()
            Path(scratch, "export").replace(target)
