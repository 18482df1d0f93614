"""Writes and reads the keyframes in `map.sqlite`.

The pictures have a table of their own, so that a corrected pose rewrites only a small row.
"""

import itertools
import json
from collections import Counter
from collections.abc import Sequence

import numpy as np

from sal_ros.data.frame import checked_pose
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.io.results.map_tables import Row, Table, TableReader, TableWriter
from sal_ros.localization.icp import STRIDE, Surface
from sal_ros.localization.keyframe import Keyframe, RgbdImage
from sal_ros.mapping.serialization import finite

KEYFRAMES = Table(
    "keyframes",
    {"id": int},
    {"world_frame": str, "pose": str, "hidden": float},  # The pose is a 4x4 matrix in JSON.
    is_dispensable=True,
)
IMAGES = Table(
    "keyframe_images",
    {"id": int},
    {"camera": str, "width": int, "height": int, "noise": float, "degeneracy": float}
    | dict.fromkeys(["grey", "shades", "points", "normals"], bytes),
    is_dispensable=True,
)


class KeyframeWriter:
    """Writes the keyframes that are new, and the poses that have changed."""

    def __init__(self) -> None:
        # A keyframe is known by its image, and by how many earlier keyframes share that image.
        self._ids: dict[tuple[RgbdImage, int], int] = {}
        self._new_ids = itertools.count(1)

    def write(self, tables: TableWriter, keyframes: Sequence[Keyframe]) -> None:
        """Make the file hold these keyframes, and no others."""
        uses: Counter[RgbdImage] = Counter()
        known, self._ids = self._ids, {}
        for each in keyframes:
            identity = each.image, uses[each.image]
            self._ids[identity] = known.get(identity) or next(self._new_ids)
            uses[each.image] += 1
        by_id = dict(zip(self._ids.values(), keyframes, strict=True))
        poses = {id: (k.pose.matrix.tobytes(), k.pose.world, k.hidden) for id, k in by_id.items()}
        tables.sync(KEYFRAMES, poses, lambda id: _pose_row(by_id[id]))
        tables.sync(IMAGES, dict.fromkeys(by_id), lambda id: _image_row(by_id[id].image))
        tables.meta["keyframe_order"] = [*by_id]


def read_keyframes(tables: TableReader) -> tuple[Keyframe, ...]:
    """Return the keyframes in their order, less those whose rows were deleted."""
    images = {row["id"]: _image_of(row) for row in tables.rows(IMAGES)}
    keyframes = {}
    for row in tables.rows(KEYFRAMES):
        if image := images.get(row["id"]):
            world = CoordinateFrame.named(row["world_frame"])
            pose = Pose(checked_pose(json.loads(row["pose"])), world)
            keyframes[row["id"]] = Keyframe(image, pose, 0.0, row["hidden"], storable=image)
    return tuple(keyframes[id] for id in tables.meta["keyframe_order"] if id in keyframes)


def _pose_row(keyframe: Keyframe) -> Row:
    return {
        "world_frame": keyframe.pose.world.name,
        "pose": json.dumps(keyframe.pose.matrix.tolist()),
        "hidden": keyframe.hidden,
    }


def _image_row(image: RgbdImage) -> Row:
    surface, (height, width) = image.surface, image.grey.shape
    return {
        "camera": json.dumps(vars(image.camera)),
        "width": width,
        "height": height,
        "noise": surface.noise,
        "degeneracy": surface.degeneracy,
        "grey": image.grey.astype("u1").tobytes(),
        "shades": surface.shades.astype("u1").tobytes(),
        "points": surface.points.astype("<f4").tobytes(),
        "normals": surface.normals.astype("<f2").tobytes(),
    }


def _image_of(row: Row) -> RgbdImage:
    camera = Camera(**json.loads(row["camera"]))
    grey = np.frombuffer(row["grey"], "u1").reshape(row["height"], row["width"]).copy()
    shape = grey[::STRIDE, ::STRIDE].shape
    shades = np.frombuffer(row["shades"], "u1").reshape(shape).copy()
    points, normals = (
        finite(np.frombuffer(row[name], kind).astype(np.float32)).reshape(*shape, 3)
        for name, kind in (("points", "<f4"), ("normals", "<f2"))
    )
    noise, degeneracy = np.float32(row["noise"]), float(row["degeneracy"])
    return RgbdImage(Surface.of(points, normals, shades, camera, noise, degeneracy), grey, camera)
