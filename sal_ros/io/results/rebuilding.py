"""Rebuilds a map from a result's candidates, if it is from version 0.1.0 or its map is gone."""

import contextlib
import json
from pathlib import Path
from typing import Any

from sal_ros.config import TrackingConfig
from sal_ros.data.candidate import State
from sal_ros.errors import DamagedFrameError
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.io.results.entries import box_of, owners_of, read_view
from sal_ros.io.results.files import read_frame_lines
from sal_ros.io.results.handling_entries import read_handling
from sal_ros.io.results.own_files import read_own_file
from sal_ros.io.results.ply import decode_ply
from sal_ros.io.results.sighting_entries import restore_sightings
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.reconstruction import ListedCandidate, reconstruct
from sal_ros.state.saved_map import Origin, SavedMap


def rebuild_map(origin: Origin, listed: list[dict[str, Any]]) -> SavedMap:
    """Make a map without keyframes from the entries of a result's `candidates.json`."""
    objects = Objects()
    last_seen_first = sorted(listed, key=lambda entry: -entry["last_seen_ns"])
    for rank, entry in enumerate(last_seen_first):
        origin.entries[entry["id"]] = json.dumps(entry)
        is_stored = rank >= TrackingConfig().max_candidates
        reconstruct(objects, _read_candidate(origin.folder, entry, is_stored), is_stored)
        events = (read_handling(origin.folder, each) for each in entry.get("handling", ()))
        objects.details[entry["id"]].add_events(events)
        restore_sightings(objects.details[entry["id"]].gallery, origin.folder, entry)

    owners = owners_of(listed)
    highest_id = max(owners, default=0)
    worlds = {entry["box"]["frame_id"] for entry in listed if entry["box"]}
    for line in read_frame_lines(origin.folder):
        ids = [found["id"] for found in line["objects"]]
        together = {owners[id] for id in ids if id in owners}
        objects.note_together([*together], together)
        highest_id = max([highest_id, *ids])
        worlds.add(line["world_frame"] or line.get("rough_world_frame", ""))
    highest_world = max((CoordinateFrame.named(name).number or 0 for name in worlds), default=0)
    return SavedMap(objects, (), highest_id + 1, highest_world + 1, origin)


def _read_candidate(folder: Path, entry: dict[str, Any], is_stored: bool) -> ListedCandidate:
    """Read an entry with its files. Lost files are left out, and the next result warns of them."""
    views, cloud = [], None
    for each in entry["views"][: 1 if is_stored else None]:
        with contextlib.suppress(DamagedFrameError):
            views.append(read_view(folder, entry["id"], each))
    with contextlib.suppress(DamagedFrameError):
        cloud = decode_ply(read_own_file(folder, entry["points"])) if entry["points"] else None
    return ListedCandidate(
        id=entry["id"],
        merged=[*map(int, entry["merged"])],
        score=entry["score"],
        state=State(entry["state"]),
        first_seen_ns=entry["first_seen_ns"],
        last_seen_ns=entry["last_seen_ns"],
        sightings=entry["sightings"],
        is_held=entry.get("held", False),
        was_handled=entry.get("handled", False),
        views=views,
        box=box_of(entry["box"] or entry.get("unscaled_box")),
        is_triangulated=bool(entry.get("triangulated") or entry.get("unscaled_box")),
        cloud=cloud,
    )
