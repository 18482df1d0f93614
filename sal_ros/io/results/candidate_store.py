"""Writes `candidates.json` and the files that it names."""

import contextlib
import copy
import json
import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sal_ros.data.candidate import Candidate, Change, State, View, last_sighting, revision_of
from sal_ros.data.cloud import Cloud
from sal_ros.data.event import Event
from sal_ros.data.sighting import SEEN
from sal_ros.errors import DamagedFrameError
from sal_ros.geometry.box import Box
from sal_ros.io.images import encode_image
from sal_ros.io.results.entries import box_entry, box_of, own_fields, stem_of, view_entry
from sal_ros.io.results.files import CANDIDATES, files_of_candidate
from sal_ros.io.results.handling_entries import handling_entry
from sal_ros.io.results.own_files import read_own_file
from sal_ros.io.results.ownership import OwnedFiles
from sal_ros.io.results.parts import encode_listing, join_listing, listed_entries
from sal_ros.io.results.ply import decode_ply, encode_ply
from sal_ros.io.results.reading import LATER_FIELDS
from sal_ros.io.results.sighting_entries import (
    last_seen_fields,
    sighting_entry,
    viewpoint_entry,
    without_last_picture,
)
from sal_ros.mapping.editor import Edit
from sal_ros.runtime.progress import tracked
from sal_ros.state.saved_map import Origin

MOST_COPIED = 500  # inherited candidates whose files are copied; the others get hard links

logger = logging.getLogger(__name__)


class _Entry(NamedTuple):
    score: float
    text: str  # the entry as JSON text, which takes a fifth of the memory of the parsed objects
    on_disk_only: tuple[str, ...]  # the image files of views that are no longer in memory
    revision: tuple[object, ...] = ()  # shows whether a stored candidate has changed, which is rare
    rests_on: int | None = None  # the id of the candidate that this one rests on
    surface: int | None = None


class CandidateStore:
    """Holds every candidate of a run, also those that have left the tracker's memory."""

    def __init__(self, files: OwnedFiles, max_views: int, visit: int = 1) -> None:
        self._files, self._max_views, self._visit = files, max_views, visit
        self._entries: dict[int, _Entry] = {}
        self._obsolete: set[str] = set()  # files that the listing on disk may still name
        self._are_stills = False
        self.surfaces: list[dict[str, Any]] = []  # their entries in the listing
        self.edits: list[Edit] = []  # the corrections that can be undone

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def texts(self) -> dict[int, str]:
        """The JSON of each entry, by id."""
        return {id: entry.text for id, entry in self._entries.items()}

    def text_of(self, id: int) -> str | None:
        """Return the JSON of a candidate's entry, or None if it is not listed."""
        entry = self._entries.get(id)
        return entry.text if entry else None

    def inherit(self, origin: Origin) -> None:
        """Take over an earlier result's entries, with their files."""
        missing, in_memory = 0, origin.with_views
        ids = sorted(origin.entries, key=lambda id: id not in in_memory)
        for number, id in enumerate(tracked(ids, "Taking over the earlier pictures")):
            entry = json.loads(origin.entries[id]) | {"before": None, "after": None}
            # The pictures of events are written again from memory, where redactions reach them.
            events = entry.get("handling", ())
            entry["handling"] = [each | {"image": None, "roi": None} for each in events]
            if (entry.get("last_seen") or {}).get("kind") != SEEN:
                entry = without_last_picture(entry)
            lost = self._take_files(origin.folder, files_of_candidate(entry), number >= MOST_COPIED)
            views = [each for each in entry["views"] if not lost & {each["image"], each["mask"]}]
            entry["views"], missing = views, missing + len(lost)
            entry["points"] = None if entry["points"] in lost else entry["points"]
            entry = without_last_picture(entry) if entry["last_seen_image"] in lost else entry
            entry["before"] = {"image": views[0]["image"] if views else None, "box": entry["box"]}
            entry["change"] = None if entry["state"] == "gone" else Change.NOT_SEEN.value
            entry = LATER_FIELDS | {"last_checked_ns": entry["last_seen_ns"]} | entry
            images = () if id in in_memory else tuple(view["image"] for view in views)
            self._entries[id] = _Entry(entry["score"], json.dumps(entry), images)
        if missing:
            logger.warning("%s lacks %d of its pictures and clouds.", origin.folder, missing)

    def update(self, candidates: list[Candidate]) -> None:
        """Add or refresh these candidates, skipping stored ones that have not changed."""
        surfaces = {None, *(each["id"] for each in self.surfaces)}
        for candidate in candidates:
            known = self._entries.get(candidate.id)
            is_support_valid = known and (not known.rests_on or known.rests_on in self._entries)
            is_support_valid = is_support_valid and known and known.surface in surfaces
            if not (known and is_support_valid and known.revision == revision_of(candidate)):
                self.add(copy.copy(candidate))  # The original must not cache the views and cloud.

    def add(self, candidate: Candidate, is_retiring: bool = False) -> None:
        """Write a candidate's views and cloud, and replace its entry and those merged into it.

        Set `is_retiring` if the candidate is leaving memory, so that its views stay listed later.
        """
        folder, known = f"candidates/{candidate.id}", self._entries.get(candidate.id)
        old = json.loads(known.text) if known else {"views": [], "points": None}
        on_disk_only = known.on_disk_only if known else ()
        if not candidate.views:
            on_disk_only = tuple(view["image"] for view in old["views"])
        views = {view["image"]: view for view in old["views"] if view["image"] in on_disk_only}
        views |= {
            entry["image"]: entry
            for entry in (self._write_view(view, folder) for view in candidate.views)
        }
        is_inherited = self._visit > 1 and candidate.change not in (Change.ADDED, Change.FIRST_SEEN)
        if not (views or known or candidate.label or any(candidate.marks) or is_inherited):
            # An undone merge has left it no view, so it is listed from its next sighting on.
            return
        points = old["points"]
        if candidate.views and (cloud := candidate.cloud):  # A stored cloud is only a sample.
            self._files.write(points := f"{folder}/points.ply", encode_ply(cloud))
        elif points and not candidate.views:
            self._move_cloud(points, old["box"], candidate.box)
        replaced = [
            json.loads(self._entries.pop(id).text) for id in candidate.merged if id in self._entries
        ]
        best = sorted(views.values(), key=lambda view: -view["quality"])[: self._max_views]
        # Finding the support is slow in a large map, and a stored candidate has not been seen
        # again.
        rests_on, surface = old.get("rests_on"), old.get("surface")
        if candidate.views or (surface and all(each["id"] != surface for each in self.surfaces)):
            surface = candidate.surface
        if candidate.views or (rests_on and rests_on not in self._entries):
            rests_on = candidate.rests_on
        entry = {
            **own_fields(candidate),
            "rests_on": rests_on,
            "surface": surface,
            "where": old.get("where"),
            "viewpoint": viewpoint_entry(candidate.viewpoint),
            **last_seen_fields(self._write_last_seen(candidate, old.get("last_seen"))),
            "handling": [
                self._write_event(candidate.id, e) for e in candidate.history if e.is_by_hand
            ],
            "points": points,
            "views": best,
            **(self._comparison(candidate, old) if self._visit > 1 else {}),
        }
        unused = set().union(
            *map(files_of_candidate, [old, *replaced, {"views": views.values(), "points": None}])
        )
        self._obsolete = (self._obsolete | unused) - files_of_candidate(entry)
        self._entries[candidate.id] = _Entry(
            candidate.score,
            json.dumps(entry),
            tuple(view["image"] for view in best) if is_retiring else on_disk_only,
            () if candidate.views else revision_of(candidate),
            rests_on,
            surface,
        )

    def add_still(self, objects: list[tuple[View, Box | None]]) -> None:
        """Add the objects of a still image. The score of each is the quality of its one view."""
        entries = [
            {
                "id": view.candidate_id,
                "merged": [],
                "score": round(view.quality, 4),
                "state": State.VISIBLE.value,
                **dict.fromkeys(
                    ["first_seen_ns", "last_seen_ns", "last_checked_ns"], view.stamp_ns
                ),
                "sightings": 1,
                "box": box_entry(box),
                **LATER_FIELDS,
                "points": None,
                "views": [self._write_view(view, f"candidates/{view.candidate_id}")],
            }
            for view, box in objects
        ]
        for entry in listed_entries(entries, ()).candidates:
            self._entries[entry["id"]] = _Entry(entry["score"], json.dumps(entry), ())
        self._are_stills = True

    def remove(self, id: int) -> None:
        """Unlist a candidate. Its files stay until `remove_obsolete_files` is called."""
        with contextlib.suppress(KeyError):
            self._obsolete |= files_of_candidate(json.loads(self._entries.pop(id).text))

    def write_listing(self) -> None:
        """Write `candidates.json` durably, with the highest scores first."""
        listing = self._listing_of_stills() if self._are_stills else self._listing_of_map()
        self._files.commit(CANDIDATES, listing)

    def remove_obsolete_files(self) -> None:
        """Delete the files that no entry names any more. Call this after `write_listing`."""
        while self._obsolete:
            self._files.remove(self._obsolete.pop())

    def _listing_of_stills(self) -> bytes:
        """The entry of a still's object never changes, so none is parsed again."""
        ids = sorted(self._entries, key=lambda id: (-self._entries[id].score, id))
        lists = {"candidates": [self._entries[id].text for id in ids], "rejected": [], "edits": []}
        return join_listing(lists, {"surfaces": self.surfaces})

    def _listing_of_map(self) -> bytes:
        entries = {id: json.loads(entry.text) for id, entry in self._entries.items()}
        listed = listed_entries(entries.values(), self.surfaces)
        for each in listed.candidates:  # The map keeps the same words for the places.
            if each["where"] != (own := entries[id := each["id"]]).get("where"):
                text = json.dumps(own | {"where": each["where"]})
                self._entries[id] = self._entries[id]._replace(text=text)
        return encode_listing(listed, self.edits, {"surfaces": self.surfaces})

    def _take_files(self, folder: Path, names: set[str], as_links: bool) -> set[str]:
        """Copy or link an earlier result's files, and return the names of missing ones."""
        contents = {}
        for name in sorted(names):
            with contextlib.suppress(DamagedFrameError):
                contents[name] = read_own_file(folder, name)
        if as_links:
            self._files.adopt(folder, contents)
        else:
            for name, content in contents.items():
                self._files.write(name, content)
        return names - contents.keys()

    def _move_cloud(self, name: str, listed: dict[str, Any] | None, box: Box | None) -> None:
        """Move a cloud that is only on the disk, if a correction of the map has moved its box."""
        if box and listed != box_entry(box) and (before := box_of(listed)):
            with contextlib.suppress(DamagedFrameError):
                points, colors = decode_ply(read_own_file(self._files.folder, name))
                points = (points - before.center) @ before.rotation @ box.rotation.T + box.center
                cloud = Cloud(box.frame_id, points, colors, np.ones(len(points), int), None)
                self._files.write(name, encode_ply(cloud))

    def _comparison(self, candidate: Candidate, old: dict[str, Any]) -> dict[str, Any]:
        change, before, after = candidate.change, old.get("before"), old.get("after")
        if change not in (Change.MOVED, Change.GONE):
            after = None
        elif view := candidate.latest_view:
            after = self._write_view(view, f"candidates/{candidate.id}")
        if view := candidate.earlier_view:
            before = self._write_view(view, f"candidates/{candidate.id}")
        elif change is Change.FIRST_SEEN and not candidate.box_before:
            before = None
        return {
            "change": change and change.value,
            "before": before and {**before, "box": box_entry(candidate.box_before)},
            "after": after,
        }

    def _write_event(self, id: int, event: Event) -> dict[str, Any]:
        entry = handling_entry(id, event)
        if event.picture and entry["image"] not in self._files:
            self._files.write(entry["image"], event.picture.jpeg)
        return entry

    def _write_last_seen(
        self, candidate: Candidate, listed: dict[str, Any] | None
    ) -> dict[str, Any] | None:
        if not (sighting := last_sighting(candidate)):
            return None
        entry = sighting_entry(candidate.id, sighting)
        if entry["image"] and entry["image"] not in self._files and (picture := sighting.picture):
            self._files.write(entry["image"], picture.jpeg)
        is_listed = listed and (listed["visit"], listed["stamp_ns"]) == sighting.order
        # The picture of a stored candidate is only on the disk.
        is_stored = entry["kind"] == SEEN and not (entry["image"] or candidate.views)
        return listed if is_listed and is_stored else entry

    def _write_view(self, view: View, folder: str) -> dict[str, Any]:
        entry = view_entry(view, f"{folder}/{stem_of(view, self._visit)}")
        if entry["mask"] not in self._files:
            self._files.write(entry["image"], encode_image(view.image))
            self._files.write(entry["mask"], encode_image(view.mask * np.uint8(255)))
        return entry
