"""Converts the boxes and views of a `candidates.json` entry to JSON and back."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sal_ros.data.candidate import Candidate, View
from sal_ros.data.detection import Roi
from sal_ros.errors import DamagedFrameError
from sal_ros.geometry.box import Box
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.io.results.own_files import read_own_image
from sal_ros.io.results.reading import box_fields


def box_entry(box: Box | None) -> dict[str, Any] | None:
    """Convert a box to its JSON form, with the orientation as a quaternion. None stays None."""
    if box is None:
        return None
    return {
        "frame_id": box.frame_id,
        "center": box.center.round(4).tolist(),
        "orientation": box.orientation.round(6).tolist(),
        "size": box.size.round(4).tolist(),
    }


def box_of(entry: dict[str, Any] | None) -> Box | None:
    """Convert the JSON form of a box back to a `Box`. None stays None."""
    if entry is None:
        return None
    frame_id, center, orientation, size = box_fields(entry)
    pose = pose_matrix(center, orientation)
    return Box(frame_id, pose[:3, 3], pose[:3, :3], np.array(size))


def own_fields(candidate: Candidate) -> dict[str, Any]:
    """Return the fields of a candidate's entry that depend neither on files nor on other things."""
    return {
        "id": candidate.id,
        "merged": candidate.merged,
        "score": round(candidate.score, 4),
        "state": candidate.state.value,
        "first_seen_ns": candidate.first_seen_ns,
        "last_seen_ns": candidate.last_seen_ns,
        "last_checked_ns": candidate.last_checked_ns,
        "sightings": candidate.sightings,
        "box": box_entry(candidate.box),
        "unscaled_box": box_entry(candidate.unscaled_box),
        "triangulated": candidate.is_triangulated,
        "label": candidate.label,
        "label_score": candidate.label_score,
        "suggested_label": candidate.label if candidate.is_label_suggested else None,
        **{name: value for name, value in candidate.marks._asdict().items() if value},
        "held": candidate.is_held,
        "handled": candidate.was_handled,
    }


def view_entry(view: View, stem: str) -> dict[str, Any]:
    """Return a view's JSON entry. `stem` is the path of its files, without their endings."""
    return {
        "frame": view.frame_name,
        "stamp_ns": view.stamp_ns,
        "quality": round(view.quality, 4),
        "roi": view.roi,
        "image": f"{stem}.png",
        "mask": f"{stem}_mask.png",
    }


def stem_of(view: View, visit: int) -> str:
    """Return the stem of a view's files, made of its stamp, camera and visit.

    Each view has its own stem, so the files that a listing on disk names are never overwritten.
    """
    parts = "view", str(abs(view.stamp_ns)), view.camera_name, f"visit{visit}" * (visit > 1)
    return view.file_stem or "_".join(filter(None, parts))


def camera_of(entry: dict[str, Any]) -> str:
    """Return the name of the camera that took a view, which its entry has only in the stem."""
    ending = "_".join(Path(entry["image"]).stem.split("_")[2:])
    if str(entry["frame"]).startswith(f"{ending}_"):  # A camera's own name may end like a visit.
        return ending
    return re.sub(r"(^|_)visit\d+$", "", ending)


def view_geometry(view: View) -> dict[str, Any]:
    """Return the camera, pose and box of a view as JSON, which the map keeps beside its entry."""
    return {
        "frame_id": view.frame_id,
        "camera_name": view.camera_name,
        "camera": view.camera and vars(view.camera),
        "pose": view._pose and view._pose.matrix.tolist(),
        "world_frame": view._pose and view._pose.world.name,
        "box": box_entry(view.box),
    }


def read_view(folder: Path, id: int, entry: dict[str, Any]) -> View:
    """Read a view of candidate `id` from its entry, which may include `view_geometry`."""
    image = read_own_image(folder, entry["image"])
    mask = read_own_image(folder, entry["mask"], cv2.IMREAD_GRAYSCALE) > 0
    if mask.shape != image.shape[:2] or not mask.any():
        raise DamagedFrameError(f"{folder / entry['mask']} is not the mask of its view.")
    pose = None
    if entry.get("pose"):
        matrix = np.array(entry["pose"], float).reshape(4, 4)
        pose = Pose(matrix, CoordinateFrame.named(entry["world_frame"]))
    return View(
        candidate_id=id,
        quality=float(entry["quality"]),
        frame_name=str(entry["frame"]),
        stamp_ns=int(entry["stamp_ns"]),
        frame_id=str(entry.get("frame_id", "")),
        camera=Camera(**entry["camera"]) if entry.get("camera") else None,
        roi=Roi(*map(int, entry["roi"])),
        _image=image,
        _mask_bits=np.packbits(mask, axis=1),
        _pose=pose,
        _points=np.empty((0, 3)),
        _supports=None,
        camera_name=str(entry.get("camera_name", camera_of(entry))),
        file_stem=Path(entry["image"]).stem,
        _saved_box=box_of(entry.get("box")),
    )


def fingerprint(entries: Iterable[dict[str, Any]]) -> str:
    """Return a digest that identifies a result, even after it is copied or gets new labels."""
    facts = sorted((each["id"], each["sightings"], each["last_seen_ns"]) for each in entries)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def owners_of(entries: list[dict[str, Any]]) -> dict[int, int]:
    """Map each id that occurs in the frames, including merged ones, to its candidate's id."""
    return {id: entry["id"] for entry in entries for id in (*entry["merged"], entry["id"])}
