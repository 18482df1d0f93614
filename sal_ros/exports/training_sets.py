"""Writes the candidates' masks as COCO and YOLO segmentation sets."""

import itertools
import json
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import yaml
from scipy.spatial import KDTree

from sal_ros.exports.inventory import UNNAMED, Inventory
from sal_ros.exports.recording import ExportedFrame
from sal_ros.io.results.rle import column_runs

# The last frames form the validation set. A random split would put near-identical neighbours on
# both sides and inflate the scores.
VALIDATION_SHARE = 0.2


def write_coco(out: Path, inventory: Inventory, frames: Iterable[ExportedFrame], _: int) -> None:
    """Write a COCO set in the layout that CVAT imports, with ignored candidates as crowds."""
    # An annotation needs a category even if it is ignored.
    classes = [*dict.fromkeys(inventory.classes + [UNNAMED] * bool(inventory.ignored))]
    head = {
        "info": {"description": "Model-labelled by sal_ros"},
        "licenses": [],
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes, 1)],
    }
    images, ids = [], itertools.count(1)
    for folder in ("images", "annotations"):
        (out / folder).mkdir(parents=True)
    # The annotations are written as they come, since those of a long recording would fill memory.
    with (out / "annotations/instances_default.json").open("w") as file:
        file.write(f'{json.dumps(head)[:-1]}, "annotations": [')
        for number, frame in enumerate(frames, 1):
            assert frame.labels is not None
            name, (height, width) = f"{_stem(frame)}.jpg", frame.labels.shape
            (out / "images" / name).write_bytes(frame.jpeg)
            images.append({"id": number, "file_name": name, "width": width, "height": height})
            for id, roi, mask in frame.masks():
                # torchvision's loader took compressed run lengths only in its later versions.
                counts = column_runs(roi, mask, height, width)
                is_ignored = id not in inventory.class_of
                category = classes.index(UNNAMED) if is_ignored else inventory.class_of[id]
                annotation = {
                    "id": next(ids),
                    "image_id": number,
                    "category_id": category + 1,
                    "track_id": id,
                    "segmentation": {"size": [height, width], "counts": counts},
                    "area": sum(counts[1::2]),
                    "bbox": roi,
                    "iscrowd": int(is_ignored),
                    "ignore": int(is_ignored),
                }
                file.write(", " * (annotation["id"] != 1) + json.dumps(annotation))
        file.write(f'], "images": {json.dumps(images)}}}')


def write_yolo(
    out: Path, inventory: Inventory, frames: Iterable[ExportedFrame], frame_count: int
) -> None:
    """Write a YOLO segmentation set, with the last frames as its validation split."""
    training_count = frame_count - int(VALIDATION_SHARE * frame_count)
    for number, frame in enumerate(frames):
        assert frame.labels is not None
        size = frame.labels.shape[::-1]
        rows = [
            " ".join([str(inventory.class_of[id]), *map("{:.6f}".format, polygon.ravel().tolist())])
            for id, roi, mask in frame.masks()
            if id in inventory.class_of and len(polygon := (_polygon(mask) + roi[:2]) / size) > 2
        ]
        split, text = "train" if number < training_count else "val", "\n".join([*rows, ""])
        for kind, suffix, content in [
            ("images", "jpg", frame.jpeg),
            ("labels", "txt", text.encode()),
        ]:
            (out / kind / split).mkdir(parents=True, exist_ok=True)
            (out / kind / split / f"{_stem(frame)}.{suffix}").write_bytes(content)
    description = {
        "train": "images/train",
        "val": "images/val" if training_count < frame_count else "images/train",
        "names": dict(enumerate(inventory.classes)),
    }
    (out / "data.yaml").write_text(yaml.safe_dump(description, sort_keys=False))


def _stem(frame: ExportedFrame) -> str:
    """Return the frame's name as a file stem that is valid UTF-8."""
    return frame.name.encode(errors="backslashreplace").decode().replace("\\", "_")


def _polygon(mask: np.ndarray) -> np.ndarray:
    """Return a mask's outline as one Nx2 polygon, in pixels.

    YOLO allows one polygon for each object, so parts and holes are joined by lines without width.
    """
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    polygon, *others = sorted((each[:, 0] for each in contours), key=len, reverse=True)
    for ring in others:
        distances, nearest = KDTree(polygon).query(ring)
        entry = distances.argmin()
        way = polygon[: nearest[entry] + 1], ring[entry:], ring[: entry + 1]
        polygon = np.vstack([*way, polygon[nearest[entry] :]])
    return polygon
