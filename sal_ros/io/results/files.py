"""Names the files of a result, and reads its JSON files."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

GENERATOR = "sal_ros"
FORMAT = 1
RUN = "run.json"
CANDIDATES = "candidates.json"
MAP = "map.sqlite"
MAP_LOGS = (f"{MAP}-wal", f"{MAP}-shm")  # SQLite's log and its index, while the map is written
OLD_MAP, OLD_MAP_FOLDER = "map.json", "map"  # the map of versions 0.2 and 0.3
FRAMES = "frames.jsonl"
PROPOSALS = "proposals.jsonl"
REPORT = "report.html"
VIDEO = "overlay.mp4"
PLOT = "evaluation.png"
MESH = "mesh.ply"
INDEX = "index.html"  # the overview page of a batch
FOLDERS = ("labels", "candidates")


def earlier_run(folder: Path) -> dict[str, Any] | None:
    """Return the content of a folder's `run.json`, or None unless sal_ros wrote one there."""
    try:
        run = json.loads((folder / RUN).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    return run if isinstance(run, dict) and run.get("generator") == GENERATOR else None


def read_candidates(folder: Path) -> list[dict[str, Any]]:
    """Return the entries of a result's `candidates.json`, unchecked."""
    return json.loads((folder / CANDIDATES).read_text(encoding="utf-8"))["candidates"]


def read_all_entries(folder: Path) -> list[dict[str, Any]]:
    """Return the entries of all objects, unchecked: also rejected ones, and merged ones' parts."""
    listing = json.loads((folder / CANDIDATES).read_text(encoding="utf-8"))
    entries = [*listing["candidates"], *listing.get("rejected", ())]
    return [part for entry in entries for part in entry.get("parts", [entry])]


def has_corrections(folder: Path) -> bool:
    """Return whether somebody has corrected a result, other than by typing into its files."""
    with contextlib.suppress(OSError, ValueError):
        return bool(json.loads((folder / CANDIDATES).read_bytes()).get("edits"))
    return False


def read_frame_lines(folder: Path) -> Iterator[dict[str, Any]]:
    """Yield the parsed line of each frame in a result's `frames.jsonl`."""
    return read_lines(folder / FRAMES)


def read_lines(path: Path) -> Iterator[Any]:
    """Yield the parsed JSON lines of a file, if it exists, skipping any that a crash cut short."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            with contextlib.suppress(ValueError):
                yield json.loads(line)


def files_of_candidate(entry: dict[str, Any]) -> set[str]:
    """Return the relative paths of the cloud, images and masks that a candidate's entry names."""
    views = [*entry["views"], entry.get("before") or {}, entry.get("after") or {}]
    views += [*entry.get("handling", ()), entry.get("last_seen") or {}]
    names = [entry["points"], *(view.get(kind) for view in views for kind in ("image", "mask"))]
    return set(filter(None, names))
