"""Converts a candidate's viewpoint and last sighting to their JSON in a result, and back."""

from pathlib import Path
from typing import Any

import numpy as np

from sal_ros.data.sighting import SEEN, Sighting, Viewpoint
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.io.results.handling_entries import handling_entry, read_handling
from sal_ros.mapping.gallery import Gallery
from sal_ros.mapping.serialization import finite


def viewpoint_entry(viewpoint: Viewpoint | None) -> dict[str, Any] | None:
    """Convert a viewpoint to its JSON form. None stays None."""
    if viewpoint is None:
        return None
    return {
        "frame_id": viewpoint.frame_id,
        "position": viewpoint.position.round(6).tolist(),
        "orientation": viewpoint.orientation.round(6).tolist(),
        "quality": round(viewpoint.quality, 4),
    }


def sighting_entry(id: int, sighting: Sighting) -> dict[str, Any]:
    """Return the JSON of a sighting of candidate `id`, which names the file of its picture."""
    event, entry = sighting.event, handling_entry(id, sighting.event)
    if event.kind == SEEN and event.picture:  # The name stays when a later visit takes it over.
        parts = "last_seen", str(abs(event.stamp_ns)), event.camera_name, f"visit{event.visit}"
        entry["image"] = f"candidates/{id}/{'_'.join(filter(None, parts))}.jpg"
    return entry | {"beside": sighting.beside}


def last_seen_fields(last_seen: dict[str, Any] | None) -> dict[str, Any]:
    """Return the fields of a candidate's entry that hold the JSON of its last sighting."""
    return {"last_seen": last_seen, "last_seen_image": last_seen and last_seen["image"]}


def without_last_picture(entry: dict[str, Any]) -> dict[str, Any]:
    """Return a candidate's entry that names no picture of its last sighting."""
    last_seen = entry.get("last_seen")
    return entry | last_seen_fields(last_seen and last_seen | {"image": None, "roi": None})


def restore_sightings(gallery: Gallery, folder: Path, entry: dict[str, Any]) -> None:
    """Give a gallery the viewpoint and the last sighting of a candidate's entry.

    Like the views, the picture of a stored candidate stays on the disk.
    """
    if saved := entry.get("viewpoint"):
        matrix = finite(pose_matrix(saved["position"], saved["orientation"]))
        pose = Pose(matrix, CoordinateFrame.named(saved["frame_id"]))
        box = entry["box"] or entry.get("unscaled_box")
        target = np.array(box["center"], float) if box else None
        gallery.viewpoint = Viewpoint(pose, float(saved["quality"]), target)
    saved = (entry if gallery.entries else without_last_picture(entry)).get("last_seen")
    if saved and saved["kind"] == SEEN:  # An event of handling comes back with the history.
        gallery.sighting = Sighting(read_handling(folder, saved), tuple(map(int, saved["beside"])))
