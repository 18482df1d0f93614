"""Writes and reads the objects and their events in `map.sqlite`."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sal_ros.data.cloud import Cloud
from sal_ros.data.event import Event
from sal_ros.geometry.box import Box, Supports
from sal_ros.io.results.entries import box_entry, stem_of, view_geometry
from sal_ros.io.results.handling_entries import handling_entry, read_handling
from sal_ros.io.results.map_tables import Row, Table, TableReader, TableWriter
from sal_ros.mapping.details import Details
from sal_ros.mapping.editor import Annotation
from sal_ros.mapping.objects import STATES, Objects
from sal_ros.mapping.serialization import finite, given_frames, objects_of, table_arrays

OBJECTS = Table(
    "objects",
    {"id": int},
    # The columns up to `z` are for other programs. Loading takes their values from the rest.
    {"label": str, "state": str, "score": float, "world_frame": str}
    | dict.fromkeys("xyz", float)
    | dict.fromkeys(["entry", "notes"], str)
    | dict.fromkeys(["record", "arrays", "cloud", "view_histograms", "embedding"], bytes),
)
EVENTS = Table(
    "events",
    {"object_id": int, "number": int},
    {"kind": str, "visit": int, "stamp_ns": int, "reason": str, "other_id": int}
    # Only events of handling have these. Loading takes their values from `entry`.
    | {"frame": str, "world_frame": str, **dict.fromkeys("xyz", float), "entry": str},
)

# Points are float32 offsets from their cloud's first point, since the world's origin may be far.
_POINT = np.dtype([("offset", "<f4", 3), ("color", "u1", 3), ("weight", "i1")])


class SavedDetails(NamedTuple):
    """What a map holds of one object beside its row in the object table."""

    entry: str | None  # its JSON in `candidates.json`, if it is listed there
    notes: dict[str, Any]  # `merged`, `seen_with`, `label`, `triangulated` and `views`
    cloud: Cloud | None
    view_histograms: Iterable[np.ndarray]
    embedding: np.ndarray | None
    history: tuple[Event, ...] = ()


def write_objects(
    tables: TableWriter, objects: Objects, ids: list[int], entries: dict[int, str], visit: int
) -> None:
    """Make the file hold the objects `ids` with their events. `entries` has the listed ones."""
    arrays = table_arrays(objects, ids)
    records, others = arrays.pop("records"), _packed(arrays)
    numbers = {id: number for number, id in enumerate(ids)}

    def revision(id: int) -> object:
        own, row = objects.details[id], slice(numbers[id], numbers[id] + 1)
        fixed = records[row].tobytes(), zlib.crc32(others[row].tobytes())
        related = len(own.merged), hash(frozenset(own.seen_with))
        return fixed, related, entries.get(id), own.fusion.cloud, own.gallery.views, own.annotation

    def row_of(id: int) -> Row:
        record, own = records[numbers[id]], objects.details[id]
        return _details_row(own, visit) | {
            **annotation_columns(id, own.annotation, STATES[record["state"]].value),
            "score": record["score"],
            "entry": entries.get(id),
            "record": record.tobytes(),
            "arrays": others[numbers[id]].tobytes(),
        }

    tables.sync(OBJECTS, {id: revision(id) for id in ids}, row_of)
    events = {(id, n): event for id in ids for n, event in enumerate(objects.details[id].history)}
    tables.sync(EVENTS, events, lambda key: _event_row(key[0], events[key]))
    tables.meta["given_worlds"] = given_frames(objects)
    tables.meta["layouts"] = {"record": _layout_of(records), "arrays": _layout_of(others)}


def annotation_columns(id: int, annotation: Annotation, state: str) -> Row:
    """Return the columns `label` and `state`. An object that is not listed itself has no state."""
    label, marks = annotation
    is_listed = not marks.rejected_among and marks.part_of in (0, id)
    return {"label": label and label.text, "state": state if is_listed else None}


def read_objects(tables: TableReader) -> tuple[Objects, dict[int, SavedDetails]]:
    """Return the objects without their details, and what is saved of those details by id."""
    histories = defaultdict(list)
    for row in tables.rows(EVENTS):
        histories[row["object_id"]].append(_event_of(tables.folder, row))
    details, blobs = {}, {"record": bytearray(), "arrays": bytearray()}
    for row in tables.rows(OBJECTS):
        details[row["id"]] = _details_of(row, tuple(histories.get(row["id"], ())))
        for name, joined in blobs.items():
            joined.extend(row[name])
    records, others = (_unpacked(blobs[name], tables.meta["layouts"][name]) for name in blobs)
    if records["id"].tolist() != [*details]:
        raise ValueError("the map does not fit its objects")
    arrays = {"records": records} | {name: others[name] for name in others.dtype.names or ()}
    return objects_of([arrays], tables.meta["given_worlds"], int(tables.meta["next_id"])), details


def cloud_of(
    note: dict[str, Any], points: np.ndarray, colors: np.ndarray, weights: np.ndarray, box: Any
) -> Cloud:
    """Restore a cloud. `box` is None, or 5x3: the centre, the size and the rows of the rotation."""
    frame_id, supports = note["frame_id"], None
    if note["supports"]:
        up, levels = note["supports"]
        supports = Supports(np.array(up, float).reshape(3), np.array(levels, float).ravel())
    if box is not None:
        box = finite(np.array(box, float)).reshape(5, 3)
        box = Box(frame_id, box[0], box[2:], box[1])
    colors = colors.astype(np.uint8, order="C").reshape(points.shape)
    weights = weights.astype(np.int64).reshape(len(points))
    return Cloud(frame_id, finite(points), colors, weights, supports, box)


def _event_row(id: int, event: Event) -> Row:
    return event._asdict() | {
        "frame": event.frame_name,
        **dict(zip("xyz", event.position or [None] * 3, strict=True)),
        "entry": json.dumps(handling_entry(id, event)) if event.is_by_hand else None,
    }


def _event_of(folder: Path, row: Row) -> Event:
    if entry := row.get("entry"):  # The table of an earlier release lacks this column.
        return read_handling(folder, json.loads(entry))
    return Event(row["kind"], row["visit"], row["stamp_ns"], row["reason"], row["other_id"])


def _details_row(details: Details, visit: int) -> Row:
    box, cloud, gallery = details.box, details.fusion.cloud, details.gallery.entries
    views = [
        {
            **view_geometry(view),
            "stem": stem_of(view, visit),
            "direction": None if direction is None else direction.tolist(),
        }
        for view, direction, *_ in gallery
    ]
    notes = {
        "merged": details.merged,
        "seen_with": sorted(details.seen_with),
        "label": details.label,
        "triangulated": box_entry(details.rough_box),
        "views": views,
        "cloud": cloud and _cloud_note(cloud),
    }
    embedding = details.embedding
    return {
        "world_frame": box and box.frame_id,
        **dict(zip("xyz", box.center if box else [None] * 3, strict=True)),
        "notes": json.dumps(notes, separators=(",", ":")),
        "cloud": cloud and _cloud_points(cloud),
        "view_histograms": np.array([each.histogram for each in gallery], "<f4").tobytes(),
        "embedding": None if embedding is None else embedding.astype("<f4").tobytes(),
    }


def _details_of(row: Row, history: tuple[Event, ...]) -> SavedDetails:
    notes, cloud = json.loads(row["notes"]), None
    if note := notes.pop("cloud"):
        saved = np.frombuffer(row["cloud"], _POINT)
        points = saved["offset"] + np.array(note["origin"], float)
        cloud = cloud_of(note, points, saved["color"], saved["weight"], note["box"])
    count = len(notes["views"])
    histograms = _floats(row["view_histograms"]).reshape(count, -1) if count else ()
    embedding = _floats(row["embedding"]) if row["embedding"] else None
    return SavedDetails(row["entry"], notes, cloud, histograms, embedding, history)


def _cloud_note(cloud: Cloud) -> dict[str, Any]:
    box = cloud.box
    return {
        "frame_id": cloud.frame_id,
        "origin": cloud.points[:1].sum(axis=0).tolist(),
        "box": box and np.vstack([box.center, box.size, box.rotation]).tolist(),
        "supports": cloud.supports and [part.tolist() for part in cloud.supports],
    }


def _cloud_points(cloud: Cloud) -> bytes:
    saved = np.empty(len(cloud.points), _POINT)
    saved["offset"] = cloud.points - cloud.points[:1]
    saved["color"], saved["weight"] = cloud.colors, cloud.weights
    return saved.tobytes()


def _floats(blob: bytes) -> np.ndarray:
    return finite(np.frombuffer(blob, "<f4").astype(np.float32))


def _packed(arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Join arrays of equal length into one array of records, with a field for each."""
    fields = [(name, each.dtype, each.shape[1:]) for name, each in arrays.items()]
    packed = np.empty(len(next(iter(arrays.values()))), fields)
    for name, each in arrays.items():
        packed[name] = each
    return packed


def _layout_of(records: np.ndarray) -> list[tuple[str, str, tuple[int, ...]]]:
    """Return the name, type and shape of each field of records that have no padding."""
    kind = records.dtype
    return [(name, kind[name].base.str, kind[name].shape) for name in kind.names or ()]


def _unpacked(blob: bytearray, layout: list[Any]) -> np.ndarray:
    if any(np.dtype(kind).kind not in "biuf" for _, kind, _ in layout):
        raise ValueError("the map has something else in place of numbers")
    return np.frombuffer(blob, [(name, kind, tuple(shape)) for name, kind, shape in layout])
