"""Renders `report.html` and the index of several results, each one page that needs no network."""

import contextlib
import json
import os
import re
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import jinja2

from sal_ros.errors import DamagedFrameError
from sal_ros.io.results.change_list import by_change, distance_moved
from sal_ros.io.results.entries import owners_of
from sal_ros.io.results.files import INDEX, REPORT, earlier_run, read_candidates
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.own_files import read_own_image
from sal_ros.io.results.reading import LATER_FIELDS, read_run
from sal_ros.report import wording
from sal_ros.report.carries import described, list_carries
from sal_ros.report.history import History
from sal_ros.report.overlay import color_of
from sal_ros.report.pictures import Snapshot, data_uri, highlighted
from sal_ros.report.placing import note_on_places
from sal_ros.report.top_view import top_view

# With the frame strip's limits these keep a report under 20 MB.
MOST_CARDS = 400
MOST_VIEWS, MOST_PICTURES = 3, 450  # The most views on one card, and on all cards.
PICTURE_BYTES = 4_000_000  # for all cards
VIEW_SIDE, LARGEST_VIEW = 480, 40_000  # pixels and bytes
# The most changes shown of each kind, and the bytes for one of their pictures.
MOST_CHANGES, CHANGE_BYTES = 30, 7_000
MOST_SKIPPED, MOST_PAUSES = 20, 100

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "color": lambda id: "#{:02x}{:02x}{:02x}".format(*color_of(id)),
    "described": described,
    "url": lambda name: urllib.parse.quote(os.fsencode(name)),
    **{name: getattr(wording, name) for name in ("centimetres", "counted", "seconds")},
}


def render_review(folder: Path, token: str) -> bytes:
    """Render a result's page with controls for corrections, which send `token` to the server.

    The page has inline scripts and styles and `data:` images. It posts corrections to `edit`, and
    then fetches its own address again. The caller must hold a lock on the folder.
    """
    snapshots = snapshots_in(folder / REPORT) if (folder / REPORT).is_file() else []
    return render_report(folder, snapshots, bool(read_run(folder).get("finished")), token)


def render_report(
    folder: Path, snapshots: list[Snapshot], finished: bool, token: str | None = None
) -> bytes:
    """Render the report page of a result folder, with `snapshots` as the frames of its player."""
    run, candidates = earlier_run(folder), [LATER_FIELDS | each for each in read_candidates(folder)]
    assert run
    # A node may have processed further frames since the folder was saved.
    snapshots = [each for each in snapshots if each.number < run["frames_read"]]
    shown, owners = candidates[:MOST_CARDS], owners_of(candidates)
    history = History(folder, owners, run["frames_read"], {each.number for each in snapshots})
    source, frame_count = run.get("source", {}), max(run["frames_read"], 1)
    has_no_depth = not run["settings"]["use_depth"] or source.get("depth", "").startswith("none")
    return _render(
        "report.html",
        title=Path(run["input"]).name or run["input"],
        index=run.get("in_batch") and f"../{INDEX}",
        run=run,
        token=token,
        finished=finished,
        are_stills=run.get("stills"),
        lacks_depth=has_no_depth or history.lacks_depth,
        note_on_places=note_on_places(candidates),
        is_rate_assumed=source.get("stamps", "").startswith("none"),
        skipped=run["skipped"][:MOST_SKIPPED],
        total=len(candidates),
        named=sum(bool(each["label"]) for each in candidates),
        candidates=shown,
        pictures=dict(_pictures(folder, shown)),
        changes=_changes(folder, candidates) if run.get("earlier") else None,
        carries=list_carries(folder, candidates, history),
        history=history,
        pauses=sorted(history.pauses, key=lambda span: span[0] - span[1])[:MOST_PAUSES],
        snapshots=[
            each._asdict() | {"time": time, "when": history.when(time)}
            for each in snapshots
            for time in [history.times.get(each.number, 0)]
        ],
        owners={id: owners[id] for each in snapshots for id, *_ in each.outlines if id in owners},
        top=None if run.get("stills") else top_view(shown, history.path),
        stages={
            name: 1000 * total / frame_count for name, total in run["seconds_per_stage"].items()
        },
    )


def snapshots_in(report: Path) -> list[Snapshot]:
    """Read the snapshots back from a report page, the only place where a result keeps them."""
    found = re.search(rb'id="stills">(.*?)</script>', report.read_bytes())
    frames = json.loads(found[1]) if found else []
    return [
        Snapshot(**{name: each[name] for name in {*each} & {*Snapshot._fields}}) for each in frames
    ]


def render_index(outcomes: list[Any]) -> bytes:
    """Render a batch's index page, with a row for each job's outcome."""
    return _render("index.html", title="Recordings", outcomes=outcomes)


def _render(template: str, **values: Any) -> bytes:
    """Render a template as UTF-8, escaping the bytes of file names that are not UTF-8."""
    return _templates.get_template(template).render(values).encode(errors="backslashreplace")


def _pictures(folder: Path, entries: list[Entry]) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Yield each candidate's id with its views, as pairs of frame name and data URI."""
    count = min(MOST_VIEWS, MOST_PICTURES // max(len(entries), 1))
    most_bytes = min(PICTURE_BYTES // max(count * len(entries), 1), LARGEST_VIEW)
    for entry in entries:
        pictures = []
        for view in entry["views"][:count]:
            with contextlib.suppress(DamagedFrameError):
                mask = read_own_image(folder, view["mask"], cv2.IMREAD_GRAYSCALE)
                picture = read_own_image(folder, view["image"])
                picture = highlighted(picture, mask) if mask.shape == picture.shape[:2] else picture
                pictures.append((view["frame"], data_uri(picture, VIEW_SIDE, most_bytes)))
        yield entry["id"], pictures


def _changes(folder: Path, candidates: list[Entry]) -> dict[str, Any]:
    """Return for each kind of change its count, and the first few entries with their pictures."""

    def picture(view: dict[str, Any] | None) -> str | None:
        with contextlib.suppress(DamagedFrameError):
            if view and view["image"]:
                return data_uri(read_own_image(folder, view["image"]), VIEW_SIDE, CHANGE_BYTES)
        return None

    def pictured(entry: Entry) -> Entry:
        before, after = entry.get("before"), entry.get("after")
        if entry["change"] in ("added", "first_seen"):
            # The picture of what had gone before it came back would show no empty place.
            before = before if before and "roi" in before else None
            after = entry["views"][0] if entry["views"] else None
        pictures = [picture(before), picture(after)]
        return {**entry, "pictures": pictures, "way": distance_moved(entry)}

    return {
        kind: {
            "count": len(found),
            "shown": [*map(pictured, found[: MOST_CHANGES * (kind != "unchanged")])],
        }
        for kind, found in by_change(candidates).items()
    }
