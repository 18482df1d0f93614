"""The names of a result's files, and reading them."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

GENERATOR = "sal_ros"
FORMAT = 1
RUN = "run.json"
CANDIDATES = "candidates.json"
MAP = "map.json"
MAP_FOLDER = "map"
FRAMES = "frames.jsonl"
PROPOSALS = "proposals.jsonl"
REPORT = "report.html"
VIDEO = "overlay.mp4"
PLOT = "evaluation.png"
MESH = "mesh.ply"
INDEX = "index.html"  # of a batch
FOLDERS = ("labels", "candidates", MAP_FOLDER)


def earlier_run(folder: Path) -> dict[str, Any] | None:
    """The `run.json` of a result that we wrote there."""
    try:
        run = json.loads((folder / RUN).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    return run if isinstance(run, dict) and run.get("generator") == GENERATOR else None


def read_candidates(folder: Path) -> list[dict[str, Any]]:
    return json.loads((folder / CANDIDATES).read_text(encoding="utf-8"))["candidates"]


def read_frame_lines(folder: Path) -> Iterator[dict[str, Any]]:
    return read_lines(folder / FRAMES)


def read_lines(path: Path) -> Iterator[Any]:
    """The JSON lines of a file, less one that a crash has cut short."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            with contextlib.suppress(ValueError):
                yield json.loads(line)


def files_of_candidate(entry: dict[str, Any]) -> set[str]:
    views = [*entry["views"], entry.get("before") or {}, entry.get("after") or {}]
    names = [entry["points"], *(view.get(kind) for view in views for kind in ("image", "mask"))]
    return set(filter(None, names))
