"""`candidates.json` and the files that it names."""

import json
from typing import Any, NamedTuple

import numpy as np

from sal_ros.box import Box
from sal_ros.io.images import encode_image
from sal_ros.io.results.files import CANDIDATES, files_of_candidate
from sal_ros.io.results.ownership import OwnedFiles
from sal_ros.io.results.ply import encode_ply
from sal_ros.mapping.candidate import Candidate, View

FORMAT = 1


class _Entry(NamedTuple):
    score: float
    text: str  # JSON takes a fifth of the memory of its objects, and a long run has many.
    retired_ns: int  # Views up to this stamp live on disk only.


class CandidateStore:
    """Holds every candidate of a run, also those that have left the tracker's memory."""

    def __init__(self, files: OwnedFiles, max_views: int) -> None:
        self._files, self._max_views = files, max_views
        self._entries: dict[int, _Entry] = {}
        self._obsolete: set[str] = set()  # files that the listing on disk may still name

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, candidate: Candidate, is_retiring: bool = False) -> None:
        folder, before = f"candidates/{candidate.id}", self._entries.get(candidate.id)
        old = json.loads(before.text) if before else {"views": [], "points": None}
        retired_ns = before.retired_ns if before else -1
        views = {view["image"]: view for view in old["views"] if view["stamp_ns"] <= retired_ns}
        views |= {
            entry["image"]: entry
            for entry in (self._write_view(view, folder) for view in candidate.views)
        }
        if not views:
            return
        points = f"{folder}/points.ply" if candidate.cloud else None
        if candidate.cloud and candidate.views:  # A stored-away candidate's cloud is only a sample.
            self._files.write(f"{folder}/points.ply", encode_ply(candidate.cloud))
        entry = {
            "id": candidate.id,
            "merged": candidate.merged,
            "score": round(candidate.score, 4),
            "state": candidate.state.value,
            "first_seen_ns": candidate.first_seen_ns,
            "last_seen_ns": candidate.last_seen_ns,
            "sightings": candidate.sightings,
            "box": box_entry(candidate.box),
            "rests_on": candidate.rests_on,
            "points": points,
            "views": sorted(views.values(), key=lambda view: -view["quality"])[: self._max_views],
        }
        replaced = [
            json.loads(self._entries.pop(id).text) for id in candidate.merged if id in self._entries
        ]
        unused = set().union(
            *map(files_of_candidate, [old, *replaced, {"views": views.values(), "points": None}])
        )
        self._obsolete = (self._obsolete | unused) - files_of_candidate(entry)
        retired_ns = candidate.last_seen_ns if is_retiring else retired_ns
        self._entries[candidate.id] = _Entry(candidate.score, json.dumps(entry), retired_ns)

    def remove(self, id: int) -> None:
        if entry := self._entries.pop(id, None):
            self._obsolete |= files_of_candidate(json.loads(entry.text))

    def write_listing(self) -> None:
        best_first = sorted(self._entries.values(), key=lambda entry: -entry.score)
        lines = ",\n".join(entry.text for entry in best_first)
        listing = f'{{"format": {FORMAT}, "candidates": [\n{lines}\n]}}\n'
        self._files.write(CANDIDATES, listing.encode())
        while self._obsolete:
            self._files.remove(self._obsolete.pop())

    def _write_view(self, view: View, folder: str) -> dict[str, Any]:
        """A view's files are named by its stamp, so that they never change under a listing."""
        image, mask = (
            f"{folder}/view_{abs(view.stamp_ns)}{suffix}.png" for suffix in ("", "_mask")
        )
        if mask not in self._files:
            self._files.write(image, encode_image(view.image))
            self._files.write(mask, encode_image(view.mask * np.uint8(255)))
        details = {
            "frame": view.frame_name,
            "stamp_ns": view.stamp_ns,
            "quality": round(view.quality, 4),
        }
        return {**details, "roi": view.roi, "image": image, "mask": mask}


def box_entry(box: Box | None) -> dict[str, Any] | None:
    if box is None:
        return None
    return {
        "frame_id": box.frame_id,
        "center": box.center.round(4).tolist(),
        "orientation": box.orientation.round(6).tolist(),
        "size": box.size.round(4).tolist(),
    }
