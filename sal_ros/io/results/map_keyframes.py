"""Writes and reads the graph of keyframes in `map.sqlite`.

The pictures have a table of their own, so that a corrected pose rewrites only a small row.
"""

import json

import numpy as np

from sal_ros.data.footprint import SPOT, Footprint
from sal_ros.data.frame import checked_pose
from sal_ros.data.keyframe import Edge, Keyframe, Picture
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.io.results.map_tables import Row, Table, TableReader, TableWriter
from sal_ros.mapping.serialization import finite
from sal_ros.state.saved_map import SavedMap

_IMAGES = ("color", "depth", "normals", "hidden")

KEYFRAMES = Table(
    "keyframes",
    {"id": int},
    # The pose is a 4x4 matrix in JSON.
    {"visit": int, "stamp_ns": int, "camera_name": str, "world_frame": str, "pose": str},
    is_dispensable=True,
)
PICTURES = Table(
    "pictures",
    {"keyframe": int},
    {"camera": str, "noise": float, "has_color": int, "thumbnail": bytes}
    | dict.fromkeys(_IMAGES, bytes),
    is_dispensable=True,
)
# The mount is a 4x4 matrix in JSON, and the spots are records of `SPOT`.
FOOTPRINTS = Table(
    "footprints", {"keyframe": int}, {"mount": str, "spots": bytes}, is_dispensable=True
)
EDGES = Table("edges", {"first": int, "second": int}, {"length": float}, is_dispensable=True)


def write_graph(tables: TableWriter, saved: SavedMap) -> None:
    """Make the file hold the map's keyframes and edges, and no others."""
    keyframes = {each.id: each for each in saved.keyframes}
    poses = {id: each.pose for id, each in keyframes.items()}
    tables.sync(KEYFRAMES, poses, lambda id: _keyframe_row(keyframes[id]))
    pictures = {id: each.picture for id, each in keyframes.items() if each.picture}
    tables.sync(PICTURES, pictures, lambda id: _picture_row(pictures[id]))
    footprints = {id: each.footprint for id, each in keyframes.items()}
    tables.sync(FOOTPRINTS, footprints, lambda id: _footprint_row(keyframes[id]))
    lengths = {(first, second): length for first, second, length in saved.edges}
    tables.sync(EDGES, lengths, lambda ends: {"length": lengths[ends]})


def read_graph(tables: TableReader) -> tuple[tuple[Keyframe, ...], tuple[Edge, ...]]:
    """Return the keyframes and the edges between them, less those whose rows were deleted."""
    pictures = {row["keyframe"]: _picture_of(row) for row in tables.rows(PICTURES)}
    keyframes = {}
    for row in tables.rows(KEYFRAMES):
        id, world = row["id"], CoordinateFrame.named(row["world_frame"])
        pose = Pose(checked_pose(json.loads(row["pose"])), world)
        keyframes[id] = Keyframe(
            id, row["visit"], row["stamp_ns"], row["camera_name"], pose, pictures.get(id)
        )
    for row in tables.rows(FOOTPRINTS):
        if keyframe := keyframes.get(row["keyframe"]):
            keyframe.mount = row["mount"] and checked_pose(json.loads(row["mount"]))
            keyframe.footprint = Footprint(finite(np.frombuffer(row["spots"], SPOT)))
    edges = (Edge(row["first"], row["second"], row["length"]) for row in tables.rows(EDGES))
    return tuple(keyframes.values()), tuple(e for e in edges if keyframes.keys() >= {*e[:2]})


def _keyframe_row(keyframe: Keyframe) -> Row:
    return {
        "visit": keyframe.visit,
        "stamp_ns": keyframe.stamp_ns,
        "camera_name": keyframe.camera_name,
        "world_frame": keyframe.pose.world.name,
        "pose": json.dumps(keyframe.pose.matrix.tolist()),
    }


def _footprint_row(keyframe: Keyframe) -> Row:
    mount = None if keyframe.mount is None else json.dumps(keyframe.mount.tolist())
    return {"mount": mount, "spots": keyframe.footprint.spots.tobytes()}


def _picture_row(picture: Picture) -> Row:
    return vars(picture) | {
        "camera": json.dumps(vars(picture.camera)),
        "thumbnail": picture.thumbnail.astype("<f4").tobytes(),
    }


def _picture_of(row: Row) -> Picture:
    return Picture(
        camera=Camera(**json.loads(row["camera"])),
        noise=row["noise"],
        has_color=bool(row["has_color"]),
        thumbnail=finite(np.frombuffer(row["thumbnail"], "<f4")),
        **{name: row[name] for name in _IMAGES},
    )
