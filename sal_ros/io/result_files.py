"""Reading a result folder's JSON files, and replacing them safely."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

GENERATOR = "sal_ros"


def earlier_run(folder: Path) -> dict[str, Any] | None:
    """The `run.json` of a result that we wrote there."""
    try:
        run = json.loads((folder / "run.json").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    return run if isinstance(run, dict) and run.get("generator") == GENERATOR else None


def read_candidates(folder: Path) -> list[dict[str, Any]]:
    return json.loads((folder / "candidates.json").read_text(encoding="utf-8"))["candidates"]


def read_frame_lines(folder: Path) -> Iterator[dict[str, Any]]:
    return read_lines(folder / "frames.jsonl")


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The JSON lines of a file, less one that a crash has cut short."""
    with contextlib.suppress(FileNotFoundError), path.open(encoding="utf-8") as lines:
        for line in lines:
            with contextlib.suppress(ValueError):
                yield json.loads(line)


def replace_atomically(path: Path, content: str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_text(content, encoding="utf-8", errors="backslashreplace")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
