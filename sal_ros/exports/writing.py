"""The function `export`, which chooses a format's writer and never leaves half an export."""

import contextlib
import importlib.util
import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from sal_ros.errors import InputError, unknown_name
from sal_ros.exports.inventory import Inventory
from sal_ros.exports.recording import ExportedFrame, Recording
from sal_ros.exports.spreadsheet import write_csv
from sal_ros.exports.training_sets import write_coco, write_yolo
from sal_ros.io.native_paths import utf8_alias
from sal_ros.io.results.claim import reading_result
from sal_ros.io.results.input_files import check_apart
from sal_ros.io.results.listing import read_listing
from sal_ros.io.results.ownership import writing_to
from sal_ros.runtime.missing_packages import how_to_add
from sal_ros.runtime.progress import tracked

SETS = {"coco": write_coco, "yolo": write_yolo}
FORMATS = (*SETS, "csv", "mcap", "rerun")

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Progress = Callable[[Iterator[ExportedFrame], int], Iterable[ExportedFrame]]


class Exported(NamedTuple):
    """What `export` has written.

    Attributes:
        ids: The candidates that were exported, the highest score first.
        ignored: The unnamed ones, if a training set has left them out or marked them as ignored.
        classes: The names of a training set's classes, in its order.
        frames: The number of frames, which is 0 for a CSV file.
        are_stills: Whether the result is of unrelated stills, whose objects each have an id.
    """

    ids: list[int]
    ignored: list[int]
    classes: list[str]
    frames: int
    are_stills: bool


def export(
    result: PathLike,
    format: str,
    out: PathLike,
    *,
    input: PathLike | None = None,
    every: int = 1,
    keep_unnamed: bool = False,
    progress: Progress = lambda frames, count: frames,
) -> Exported:
    """Write a result folder in another program's format. Bad input raises InputError.

    Args:
        result: The result folder, which is not changed.
        format: One of "coco", "yolo", "csv", "mcap" and "rerun".
        out: A new folder for "coco" and "yolo", and else a new file.
        input: The recording, if it is no longer where the result says.
        every: Only every so many frames are taken.
        keep_unnamed: Whether a training set has its unnamed candidates as the class "object".
            It always does if no candidate has a name.
        progress: A wrapper for the frames, which also gets their number, as for a progress bar.
    """
    if (format := str(format).lower()) not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    if not (isinstance(every, Integral) and every > 0):
        raise InputError(f"`every` is {every!r}. Give a whole number from 1.")
    folder, out, lines = Path(result).expanduser(), Path(out).expanduser(), []
    with reading_result(folder):
        run, entries = read_listing(folder)
        inventory = Inventory(folder, entries, run, keep_unnamed or format not in SETS)
        if format == "csv":
            with _new_output(out, is_folder=False) as staged:
                write_csv(staged, inventory)
        else:
            write = _writer(format)
            source = Path(input).expanduser() if input else _input_of(run, format in SETS)
            if source:
                check_apart(out, source)
            recording = Recording(folder, run, entries, source)
            lines = recording.lines(every, needs_labels=format in SETS)
            if format in SETS and not lines:
                raise InputError(
                    f"{folder} has no label images. Run again with output.labels_every above 0, "
                    "and in a node with save_labels."
                )
            with _new_output(out, is_folder=format in SETS) as staged:
                frames = progress(recording.frames(lines), len(lines))
                write(staged, inventory, tracked(frames, "Exporting", len(lines)), len(lines))
    ids, classes = [*inventory.class_of], inventory.classes if format in SETS else []
    return Exported(ids, inventory.ignored, classes, len(lines), inventory.are_stills)


def _writer(format: str) -> Callable[..., None]:
    if format == "mcap":
        from sal_ros.exports.mcap_file import write_mcap

        return write_mcap
    if format == "rerun":
        if not importlib.util.find_spec("rerun"):
            raise InputError(f"This needs the extra 'rerun'. {how_to_add('rerun', 'rerun-sdk')}")
        from sal_ros.exports.rerun_file import write_rerun

        return write_rerun
    return SETS[format]


def _input_of(run: dict[str, Any], is_needed: bool) -> Path | None:
    if os.path.exists(run["input"]):
        return Path(run["input"])
    problem = f"The images are in the recording, and {run['input']} is not there."
    if is_needed:
        raise InputError(f"{problem} Give it with --input.")
    logger.warning("%s They are left out, unless you give it with --input.", problem)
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
