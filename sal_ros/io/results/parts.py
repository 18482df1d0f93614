"""Converts between the candidates in `candidates.json` and the entries of the map's objects.

The two differ by the user's corrections. A rejected candidate is listed under `rejected`, and a
merged one keeps the entries of its objects under `parts`, so that nothing is lost.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sal_ros.data.candidate import Change, State
from sal_ros.io.results.annotations import annotated, annotation_of, edit_entry
from sal_ros.io.results.entries import box_entry, box_of
from sal_ros.io.results.files import FORMAT
from sal_ros.io.results.reading import LATER_FIELDS
from sal_ros.io.results.where import set_where
from sal_ros.mapping.editor import Edit
from sal_ros.mapping.joining import Summary, grouped, join

Entry = dict[str, Any]

# A merged candidate has these fields of its part that was last seen, or of its largest one.
_OF_LATEST = ("after", "last_seen", "last_seen_image", "last_checked_ns")
_OF_LARGEST = ("points", "triangulated", "viewpoint")
_OWN_SUPPORT = "rests_on_part"  # keeps a `rests_on` that a correction has changed


class Lists(NamedTuple):
    """The entries in `candidates.json`, each list with the highest score first."""

    candidates: list[Entry]
    rejected: list[Entry]


def object_entries(listing: dict[str, Any]) -> list[Entry]:
    """Return the entry of each object in the content of a `candidates.json`.

    What somebody has typed into the entry of a merged candidate passes to its parts.
    """
    found = []
    for key in ("candidates", "rejected"):
        for entry in listing.get(key, ()) if key == "rejected" else listing[key]:
            first, *others = entry.get("parts") or [entry]
            parts = [first, *others]
            if first is not entry:
                typed = {k: v for k, v in entry.items() if k not in ("parts", _OWN_SUPPORT)}
                naming = annotation_of(entry).naming
                parts = [
                    annotated(part, annotation_of(part).labelled(*naming))
                    for part in (typed | first, *others)
                ]
            found += [_as_found(part, key == "rejected") for part in parts]
    return found


def listed_entries(objects: Iterable[Entry], surfaces: Sequence[Entry]) -> Lists:
    """Apply the corrections to the objects' entries, and put the places into words again."""
    groups = grouped(objects, lambda entry: (entry["id"], entry.get("part_of", 0)))
    listed_as = {
        part["id"]: None if part.get("rejected_among") else parts[0]["id"]
        for parts in groups
        for part in parts
    }
    lists = Lists([], [])
    for parts in groups:
        entry = dict(parts[0]) if len(parts) == 1 else _joined_entry(parts)
        support = entry.get("rests_on")
        if support and listed_as.get(support, support) != support:
            entry |= {"rests_on": listed_as[support], _OWN_SUPPORT: support}
        lists[bool(entry.get("rejected_among"))].append(entry)
    for entries in lists:
        entries.sort(key=lambda entry: (-entry["score"], entry["id"]))
    set_where(lists.candidates, surfaces)
    return lists


def encode_listing(listed: Lists, edits: Iterable[Edit], head: dict[str, Any]) -> bytes:
    """Return a `candidates.json` with a line for each entry. `head` has its other keys."""
    lists = listed._asdict() | {"edits": [*map(edit_entry, edits)]}
    return join_listing({key: map(json.dumps, entries) for key, entries in lists.items()}, head)


def join_listing(lists: Mapping[str, Iterable[str]], head: dict[str, Any]) -> bytes:
    """Return a `candidates.json` from the JSON of each entry in each of its lists."""
    others = {"format": FORMAT} | {key: value for key, value in head.items() if key not in lists}
    content = bytearray(json.dumps(others)[:-1].encode())
    for key, texts in lists.items():
        content += f', "{key}": ['.encode()
        separator = b"\n"
        for text in texts:
            content += separator + text.encode()
            separator = b",\n"
        content += b"]" if separator == b"\n" else b"\n]"
    content += b"}\n"
    return bytes(content)


def _as_found(entry: Entry, is_rejected: bool) -> Entry:
    entry = dict(entry)
    if _OWN_SUPPORT in entry:
        entry["rests_on"] = entry.pop(_OWN_SUPPORT)
    # The list that it stands in decides, since somebody may have moved it.
    if is_rejected:
        entry.setdefault("rejected_among", entry["id"])
    else:
        entry.pop("rejected_among", None)
    return entry


def _joined_entry(entries: list[Entry]) -> Entry:
    parts = [LATER_FIELDS | entry for entry in entries]
    summary, latest, in_box, earlier = join([*map(summary_of, parts)])
    box, is_metric = box_entry(summary.box), summary.box and summary.box.is_metric
    views = sorted((view for p in parts for view in p["views"]), key=lambda v: -v["quality"])
    events = (event for part in parts for event in part["handling"])
    ids = {summary.id, *summary.merged}
    standing = [parts[i] for i in in_box if parts[i]["rests_on"] not in ids] or [LATER_FIELDS]
    support = next((p for p in standing if p["rests_on"] or p["surface"]), standing[0])
    entry = entries[0] | {
        **{name: parts[latest].get(name) for name in _OF_LATEST if name in entries[0]},
        **{name: parts[in_box[0]].get(name) for name in _OF_LARGEST if name in entries[0]},
        "merged": summary.merged,
        "score": summary.score,
        "state": summary.state.value,
        "first_seen_ns": summary.first_seen_ns,
        "last_seen_ns": summary.last_seen_ns,
        "sightings": summary.sightings,
        "box": box if is_metric else None,
        "unscaled_box": None if is_metric else box,
        "rests_on": support["rests_on"],
        "surface": support["surface"],
        "held": summary.is_held,
        "handled": summary.was_handled,
        "handling": sorted(events, key=lambda event: (event["visit"], event["stamp_ns"])),
        "views": views[: max(len(part["views"]) for part in parts)],
    }
    if "change" in entry:
        entry["change"] = summary.change and summary.change.value
        entry["before"] = parts[earlier].get("before")
        if summary.change is Change.MOVED and not entry.get("after"):
            entry["after"] = next(iter(parts[latest]["views"]), None)
    return entry | {"parts": [each | {"where": None} for each in entries]}


def summary_of(entry: Entry) -> Summary:
    """Return the main facts of a candidate's entry."""
    return Summary(
        id=entry["id"],
        merged=tuple(entry["merged"]),
        score=entry["score"],
        state=State(entry["state"]),
        first_seen_ns=entry["first_seen_ns"],
        last_seen_ns=entry["last_seen_ns"],
        sightings=entry["sightings"],
        is_held=entry["held"],
        was_handled=entry["handled"],
        change=Change(entry["change"]) if entry.get("change") else None,
        box=box_of(entry["box"] or entry["unscaled_box"]),
    )
