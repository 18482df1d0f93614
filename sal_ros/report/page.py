"""`report.html`, and the index of several results. Each is one page that needs no network."""

import math
import os
import urllib.parse
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from sal_ros.io.images import read_color, read_image
from sal_ros.io.results.comparison import by_change
from sal_ros.io.results.files import earlier_run, read_candidates
from sal_ros.report.history import read_history
from sal_ros.report.overlay import color_of
from sal_ros.report.pictures import Still, data_uri
from sal_ros.report.top_view import top_view

# With the frame strip's limits these keep a report under 20 MB.
MOST_CANDIDATES = 150
MOST_VIEWS = 3
VIEW_SIDE = 240  # pixels
VIEW_BYTES = 10_000
MOST_CHANGES = 30  # of each kind
MOST_SKIPPED = 20

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["color"] = lambda id: "#{:02x}{:02x}{:02x}".format(*color_of(id))
_templates.filters["url"] = lambda name: urllib.parse.quote(os.fsencode(name))
_templates.filters["seconds"] = lambda s: (
    f"{s:.1f} s" if s < 100 else f"{int(s // 60)} min {int(s % 60)} s"
)


def render_report(folder: Path, stills: list[Still], finished: bool) -> bytes:
    run, candidates = earlier_run(folder), read_candidates(folder)
    assert run
    shown = candidates[:MOST_CANDIDATES]
    history = read_history(folder, shown, run["frames_read"], {still.number for still in stills})
    return _render(
        "report.html",
        title=Path(run["input"]).name or run["input"],
        run=run,
        finished=finished,
        skipped=run["skipped"][:MOST_SKIPPED],
        total=len(candidates),
        candidates=shown,
        pictures={
            entry["id"]: [_picture(folder, view) for view in entry["views"][:MOST_VIEWS]]
            for entry in shown
        },
        changes=_changes(folder, candidates) if run.get("earlier") else None,
        history=history,
        stills=[
            {**still._asdict(), "time": history.times.get(still.number, 0)} for still in stills
        ],
        top=top_view(shown, history.path),
        stages={
            stage: 1000 * total / run["frames_read"]
            for stage, total in run["seconds_per_stage"].items()
        },
    )


def render_index(outcomes: list[Any]) -> bytes:
    return _render("index.html", title="Recordings", outcomes=outcomes)


def _render(template: str, **values: Any) -> bytes:
    """A file's name may hold bytes that are not UTF-8."""
    return _templates.get_template(template).render(values).encode(errors="backslashreplace")


def _changes(folder: Path, candidates: list[dict[str, Any]]) -> dict[str, Any]:
    """For each kind, its count and the first few with pictures from before and after."""

    def pictured(entry: dict[str, Any]) -> dict[str, Any]:
        before, after = entry.get("before"), entry.get("after")
        if entry["change"] == "added":
            before, after = None, entry["views"][0] if entry["views"] else None
        images = [each and each["image"] for each in (before, after)]
        uris = [
            each and data_uri(read_color(folder / each), VIEW_SIDE, VIEW_BYTES) for each in images
        ]
        is_moved = entry["change"] == "moved" and before
        way = math.dist(entry["before"]["box"]["center"], entry["box"]["center"]) if is_moved else 0
        return {**entry, "pictures": uris, "way": way}

    return {
        kind: {
            "count": len(found),
            "shown": [*map(pictured, found[: MOST_CHANGES * (kind != "unchanged")])],
        }
        for kind, found in by_change(candidates).items()
    }


def _picture(folder: Path, view: dict[str, Any]) -> str:
    """The view with its surroundings dimmed."""
    inside = cv2.blur(read_image(folder / view["mask"]), (3, 3))[..., None] / np.float32(255)
    dimmed = read_color(folder / view["image"]) * (0.4 + 0.6 * inside)
    return data_uri(dimmed.astype(np.uint8), VIEW_SIDE, VIEW_BYTES)
