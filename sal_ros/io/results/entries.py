"""Converts the boxes, labels and views of a `candidates.json` entry to JSON and back."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sal_ros.data.candidate import View
from sal_ros.data.detection import Roi
from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.geometry.box import Box
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.io.images import decode_image
from sal_ros.io.results.files import CANDIDATES
from sal_ros.mapping.labels import Label, checked_label

_OWN_FILE = re.compile(r"candidates/\d+/\w+\.(png|ply)", re.ASCII)
# These defaults fill in the fields that an earlier release's entry may lack.
LATER_FIELDS: dict[str, Any] = {
    **dict.fromkeys(["rests_on", "label", "label_score", "suggested_label"]),
    **dict.fromkeys(["held", "handled", "triangulated"], False),
}


class BadLabelError(InputError):
    """Somebody has typed an unusable label into a result, which is otherwise whole."""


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
    pose = pose_matrix(entry["center"], entry["orientation"])
    size = np.array(entry["size"], float).reshape(3)
    return Box(str(entry["frame_id"]), pose[:3, 3], pose[:3, :3], size)


def label_of(entry: dict[str, Any]) -> Label | None:
    """Return an entry's label. A suggested one that somebody has edited since counts as given."""
    text, score = entry.get("label") or "", entry.get("label_score")
    try:
        return checked_label(
            text, 1 if score is None else score, text == entry.get("suggested_label")
        )
    except InputError as error:
        raise BadLabelError(f"Correct candidate {entry['id']} in {CANDIDATES}. {error}") from error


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


def view_geometry(view: View) -> dict[str, Any]:
    """Return the camera, pose and box of a view as JSON, which the map keeps beside its entry."""
    return {
        "frame_id": view.frame_id,
        "camera_name": view.camera_name,
        "camera": view.camera and vars(view.camera),
        "pose": None if (pose := view.pose) is None else pose.tolist(),
        "world_frame": view.world_frame,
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
        camera_name=str(entry.get("camera_name", "")),
        file_stem=Path(entry["image"]).stem,
        _saved_box=box_of(entry.get("box")),
    )


def read_own_image(folder: Path, name: str, flags: int = cv2.IMREAD_COLOR) -> np.ndarray:
    """Read a candidate's image from a result, as RGB or, if `flags` say so, as one channel."""
    image = decode_image(read_own_file(folder, name), folder / name, flags)
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else image


def read_own_file(folder: Path, name: str) -> bytes:
    """Read a candidate's file from a result, refusing links and any other path.

    Somebody else's result must not be able to make us read, and pass on, an unrelated file.
    """
    path = f"{folder}/{name}"
    steps = path, os.path.dirname(path), f"{folder}/candidates"
    if not _OWN_FILE.fullmatch(name) or any(map(os.path.islink, steps)) or not os.path.isfile(path):
        raise DamagedFrameError(f"{path} is missing, or is no file of a candidate.")
    with open(path, "rb") as file:
        return file.read()


def fingerprint(entries: Iterable[dict[str, Any]]) -> str:
    """Return a digest that identifies a result, even after it is copied or gets new labels."""
    facts = sorted((each["id"], each["sightings"], each["last_seen_ns"]) for each in entries)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def owners_of(entries: list[dict[str, Any]]) -> dict[int, int]:
    """Map each id that occurs in the frames, including merged ones, to its candidate's id."""
    return {id: entry["id"] for entry in entries for id in (*entry["merged"], entry["id"])}
