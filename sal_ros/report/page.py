"""Renders `report.html` and the index of several results, each one page that needs no network."""

import contextlib
import json
import os
import re
import urllib.parse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from sal_ros.config import Config
from sal_ros.data.keyframe import Keyframe
from sal_ros.errors import InputError
from sal_ros.io.results.change_list import by_change, distance_moved
from sal_ros.io.results.entries import owners_of
from sal_ros.io.results.files import CANDIDATES, INDEX, MAP, OLD_MAP, REPORT
from sal_ros.io.results.listing import Entry, refresh_where
from sal_ros.io.results.map_file import read_map_file
from sal_ros.io.results.map_keyframes import read_graph
from sal_ros.io.results.old_map import read_old_graph
from sal_ros.io.results.reading import LATER_FIELDS, read_run, read_versioned, refusing_damage
from sal_ros.report import wording
from sal_ros.report.carries import described, list_carries
from sal_ros.report.changes import KINDS, MOST_CHANGES, ChangePictures
from sal_ros.report.doubts import checks_of
from sal_ros.report.embedding import Embedder, PictureLinks
from sal_ros.report.floor_plan import floor_plan
from sal_ros.report.history import History
from sal_ros.report.overlay import color_of
from sal_ros.report.pictures import Snapshot
from sal_ros.report.placing import note_on_places
from sal_ros.semantics.kinds import UNNAMED, built_in, count_kinds, kind_of

LARGEST_PAGE = 19_900_000  # bytes
MOST_CARDS, MOST_KINDS, MOST_REJECTED = 400, 200, 60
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
    "distance_moved": distance_moved,
    "kind": lambda label: kind_of(label) if label else UNNAMED,
    "url": lambda name: urllib.parse.quote(os.fsencode(name)),
    **{name: getattr(wording, name) for name in ("centimetres", "counted", "seconds")},
}


def render_review(folder: Path, token: str, links: PictureLinks) -> bytes:
    """Render a result's page with controls for corrections, which send `token` to the server.

    The page has a card for every entry, and inline scripts and styles. Its images are `data:` URIs,
    or the addresses of `links` if they are many. It posts corrections to `edit`, and then fetches
    its own address again. The caller must hold a lock on the folder.
    """
    snapshots = snapshots_in(folder / REPORT) if (folder / REPORT).is_file() else []
    run = read_run(folder)
    values = _content(folder, run, snapshots, _stored_keyframes(folder), shows_all=True)
    values |= {"finished": bool(run.get("finished")), "token": token}
    if values["total"] > MOST_CARDS or values["rejected_count"] > MOST_REJECTED:
        return _render("report.html", embed=links, loading="lazy", **values)
    return _with_embedded_pictures(folder, values)


def render_report(
    folder: Path,
    snapshots: list[Snapshot],
    finished: bool,
    keyframes: Sequence[Keyframe] | None = None,
) -> bytes:
    """Render the report page of a result folder, with `snapshots` as the frames of its player.

    The keyframes are read from the folder's map unless they are given.
    """
    keyframes = _stored_keyframes(folder) if keyframes is None else keyframes
    values = _content(folder, read_run(folder), snapshots, keyframes, shows_all=False)
    return _with_embedded_pictures(folder, values | {"finished": finished, "token": None})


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


def _with_embedded_pictures(folder: Path, values: dict[str, Any]) -> bytes:
    # The first pass counts the pictures, and measures the room that the rest leaves for them.
    embedder = Embedder(folder)
    values = values | {"embed": embedder, "loading": "eager"}
    embedder.share_out(LARGEST_PAGE - len(_render("report.html", **values)))
    return _render("report.html", **values)


def _content(
    folder: Path,
    run: dict[str, Any],
    snapshots: list[Snapshot],
    keyframes: Sequence[Keyframe],
    shows_all: bool,
) -> dict[str, Any]:
    """Return what the report's templates show. With `shows_all`, every entry gets a card."""
    # A node may have processed further frames since the folder was saved.
    snapshots = [each for each in snapshots if each.number < run["frames_read"]]
    listing = read_versioned(folder, CANDIDATES)
    candidates, rejected = (
        [LATER_FIELDS | each for each in listing.get(key, ())] for key in ("candidates", "rejected")
    )
    surfaces, owners = listing.get("surfaces", []), owners_of(candidates)
    refresh_where(folder, listing, candidates)
    history = History(folder, owners, run["frames_read"], {each.number for each in snapshots})
    changes = by_change(candidates) if run.get("earlier") else {}
    changed = [entry for kind in KINDS for entry in changes.get(kind, [])[:MOST_CHANGES]]
    pictures = ChangePictures(folder, keyframes, history, run.get("visit", 1))
    shown = candidates if shows_all else _with_cards(candidates, changed)
    are_stills = run.get("stills")
    source, frame_count = run.get("source", {}), max(run["frames_read"], 1)
    has_no_depth = not run["settings"]["use_depth"] or source.get("depth", "").startswith("none")
    lacks_stamps = source.get("stamps", "").startswith("none")
    kinds = count_kinds(candidates)
    unnamed = len(kinds.pop(UNNAMED))
    return {
        "title": Path(run["input"]).name or run["input"],
        "index": run.get("in_batch") and f"../{INDEX}",
        "run": run,
        "are_stills": are_stills,
        "lacks_depth": has_no_depth or history.lacks_depth,
        "note_on_places": note_on_places(candidates),
        "lacks_stamps": lacks_stamps,
        "is_rate_assumed": lacks_stamps and run["settings"]["fps"] == Config.fps,
        "skipped": run["skipped"][:MOST_SKIPPED],
        "total": len(candidates),
        "gone": sum(each["state"] == "gone" for each in candidates),
        "unnamed": unnamed,
        "kinds": [(kind, len(ids)) for kind, ids in kinds.items()][:MOST_KINDS],
        "kind_count": len(kinds),
        "candidates": shown,
        "checks": checks_of(shown),
        "words": {label: _search_words(label) for each in shown if (label := each["label"])},
        "rejected": rejected if shows_all else rejected[-MOST_REJECTED:],
        "rejected_count": len(rejected),
        "changes": {kind: len(found) for kind, found in changes.items()},
        "changed": [(entry, pictures.pairs(entry)) for entry in changed],
        "carries": list_carries(candidates, history),
        "history": history,
        "pauses": sorted(history.pauses, key=lambda span: span[0] - span[1])[:MOST_PAUSES],
        "snapshots": [
            each._asdict() | {"time": time, "when": history.when(time)}
            for each in snapshots
            for time in [history.times.get(each.number, 0)]
        ],
        "owners": {id: owners[id] for s in snapshots for id, *_ in s.outlines if id in owners},
        "plan": None if are_stills else floor_plan(shown, surfaces, keyframes, history.path),
        "stages": {
            name: 1000 * total / frame_count for name, total in run["seconds_per_stage"].items()
        },
    }


def _with_cards(candidates: list[Entry], changed: list[Entry]) -> list[Entry]:
    """Return the entries that get a card, best first. The changes that are shown are among them."""
    ids = [*dict.fromkeys(each["id"] for each in [*changed, *candidates])]
    kept = set(ids[:MOST_CARDS])
    return [each for each in candidates if each["id"] in kept]


def _search_words(label: str) -> list[str]:
    """Return the synonyms and wider words by which a label is found."""
    thing = built_in().objects.thing(label)
    return built_in().objects.words_for(thing.name) if thing else []


def _stored_keyframes(folder: Path) -> Sequence[Keyframe]:
    """Return the keyframes of a result's map. The page does without them if they are damaged."""
    with contextlib.suppress(InputError), refusing_damage(folder):
        if (folder / MAP).exists():
            return read_map_file(folder, read_graph)[0]
        if (folder / OLD_MAP).exists():
            return read_old_graph(folder, read_versioned(folder, OLD_MAP), 1)[0]
    return ()
