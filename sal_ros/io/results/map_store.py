"""Writes the map. `map.json` names its parts, and changes only once they are on the disk."""

import json
from collections import defaultdict
from typing import Any

import numpy as np

from sal_ros.io.results.candidate_store import stem_of
from sal_ros.io.results.entries import box_entry, view_geometry
from sal_ros.io.results.files import FORMAT, MAP
from sal_ros.io.results.map_parts import Part, cloud_arrays, encode_part, image_part
from sal_ros.io.results.ownership import OwnedFiles
from sal_ros.localization.keyframe import RgbdImage
from sal_ros.mapping.objects import Details, Objects
from sal_ros.mapping.serialization import given_frames, revisions, table_arrays
from sal_ros.state.saved_map import SavedMap

IDS_PER_PART = 512  # A part is written anew if any of its objects has changed.


class MapStore:
    """Writes a run's map at each checkpoint, rewriting only the parts that have changed."""

    def __init__(self, files: OwnedFiles, visit: int) -> None:
        self._files, self._visit = files, visit
        # This has the state and the part's name of each group of `IDS_PER_PART` ids.
        self._groups: dict[int, tuple[list[object], str]] = {}
        self._images: dict[RgbdImage, str] = {}
        self._written: set[str] = set()

    def write(self, saved: SavedMap, ids: list[int], entries: dict[int, str], next_id: int) -> None:
        """Write the objects `ids`, the keyframes and `map.json`, and delete parts no longer used.

        `entries` has the JSON of the objects that are listed in `candidates.json`.
        """
        groups = defaultdict(list)
        for id in sorted(ids):
            groups[id // IDS_PER_PART].append(id)
        self._groups = {
            number: self._write_group(saved.objects, group, entries, self._groups.get(number))
            for number, group in groups.items()
        }
        self._images = {
            each.image: self._images.get(each.image) or self._write(image_part(each.image))
            for each in saved.keyframes
        }
        keyframes = [
            {
                "image": self._images[each.image],
                "pose": each.pose.matrix.tolist(),
                "world_frame": each.pose.world.name,
                "hidden": each.hidden,
            }
            for each in saved.keyframes
        ]
        parts = [name for _, name in self._groups.values()]
        index = {
            "format": FORMAT,
            "next_id": next_id,
            "next_world": saved.next_world,
            "given_worlds": given_frames(saved.objects),
            "workspace": vars(saved.privacy.workspace),
            "workspace_frame": saved.privacy.world_frame,
            "objects": parts,
            "keyframes": keyframes,
        }
        self._files.commit(MAP, json.dumps(index).encode())
        for name in self._written - {*parts, *self._images.values()}:
            self._files.remove(name)
            self._written.remove(name)

    def _write_group(
        self,
        objects: Objects,
        ids: list[int],
        entries: dict[int, str],
        known: tuple[list[object], str] | None,
    ) -> tuple[list[object], str]:
        details = [objects.details[id] for id in ids]
        state = revisions(objects, ids)
        state += [
            (entries.get(id), own.fusion.cloud, own.gallery.views, own.label, len(own.seen_with))
            for id, own in zip(ids, details, strict=True)
        ]
        if known and known[0] == state:
            return known
        clouds, cloud_notes = cloud_arrays([c for own in details if (c := own.fusion.cloud)])
        histograms = [entry.histogram for own in details for entry in own.gallery.entries]
        arrays = table_arrays(objects, ids) | clouds | {"view_histograms": np.array(histograms)}
        embeddings = [own.embedding for own in details if own.embedding is not None]
        arrays["embeddings"] = np.array(embeddings, np.float32)
        notes = [self._notes(own, entries.get(id)) for id, own in zip(ids, details, strict=True)]
        return state, self._write(encode_part(arrays, {"objects": notes, "clouds": cloud_notes}))

    def _notes(self, details: Details, entry: str | None) -> dict[str, Any]:
        views = [
            {
                **view_geometry(view),
                "stem": stem_of(view, self._visit),
                "direction": None if direction is None else direction.tolist(),
            }
            for view, direction, *_ in details.gallery.entries
        ]
        return {
            "entry": entry,
            "merged": details.merged,
            "seen_with": sorted(details.seen_with),
            "label": details.label,
            "has_cloud": bool(details.fusion.cloud),
            "has_embedding": details.embedding is not None,
            "triangulated": box_entry(details.bearings.box),
            "views": views,
        }

    def _write(self, part: Part) -> str:
        if part.name not in self._written:
            self._files.write(*part)
            self._written.add(part.name)
        return part.name
