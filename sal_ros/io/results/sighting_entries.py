"""Converts a candidate's viewpoint and last sighting to their JSON in a result, and back."""

from pathlib import Path
from typing import Any

import numpy as np

from sal_ros.data.sighting import SEEN, Sighting, Viewpoint
from sal_ros.geometry.poses import CoordinateFrame, Pose, quaternion_of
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
        **({"camera": viewpoint.camera_name} if viewpoint.camera_name else {}),
        **(
            {}
            if viewpoint.mount is None
            else {"base": _base_entry(viewpoint.pose, viewpoint.mount)}
        ),
    }


def _base_entry(camera: np.ndarray, mount: np.ndarray) -> dict[str, Any]:
    base = camera @ np.linalg.inv(mount)
    position, orientation = base[:3, 3].round(6), quaternion_of(base[:3, :3]).round(6)
    return {"position": position.tolist(), "orientation": orientation.tolist()}


def _matrix_of(entry: dict[str, Any]) -> np.ndarray:
    return finite(pose_matrix(entry["position"], entry["orientation"]))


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
        matrix, name = _matrix_of(saved), str(saved.get("camera", ""))
        mount = np.linalg.inv(_matrix_of(saved["base"])) @ matrix if "base" in saved else None
        pose = Pose(matrix, CoordinateFrame.named(saved["frame_id"]))
        box = entry["box"] or entry.get("unscaled_box")
        target = np.array(box["center"], float) if box else None
        gallery.viewpoint = Viewpoint(
            pose, float(saved["quality"]), target, camera_name=name, mount=mount
        )
    saved = (entry if gallery.entries else without_last_picture(entry)).get("last_seen")
    if saved and saved["kind"] == SEEN:  # An event of handling comes back with the history.
        gallery.sighting = Sighting(read_handling(folder, saved), tuple(map(int, saved["beside"])))
