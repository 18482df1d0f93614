"""Lays out the floor plan: the room, its surfaces, the candidates, the changes and the path."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from sal_ros.data.keyframe import Keyframe
from sal_ros.geometry.box import Box
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.io.results.entries import box_of
from sal_ros.io.results.listing import Entry
from sal_ros.report.walls import Scan, room_of, scans_of, wall_direction

SIDE = 4000  # the drawing's longer side, in its own units
MOST_SURFACES = 200


class Footprint(NamedTuple):
    """A candidate's box from above. The shapes here and in `FloorPlan` are SVG path data."""

    entry: Entry
    shape: str
    old_shape: str  # It is empty unless the candidate has moved, and so is `way`.
    way: str


class Top(NamedTuple):
    """A table, shelf or other surface above the floor."""

    name: str
    shape: str


class FloorPlan(NamedTuple):
    """A drawing of one coordinate frame from above, in the drawing's own units."""

    frame_id: str
    width: int
    height: int
    metre: float | None  # The units in a metre, or None if places are only up to scale.
    seen: str
    furniture: str
    walls: str
    floors: list[str]
    tops: list[Top]  # the lowest first
    footprints: list[Footprint]  # the largest first, so that none is hidden
    path: str
    start: Sequence[int] | None  # Where the camera's path begins.
    elsewhere: int  # The number of candidates whose boxes are in other coordinate frames.


def place_of(entry: Entry) -> Box | None:
    """Return an entry's box, even if that is only up to scale."""
    return box_of(entry["box"] or entry.get("unscaled_box"))


def floor_plan(
    candidates: list[Entry],
    surfaces: list[dict[str, Any]],
    keyframes: Sequence[Keyframe],
    paths: dict[str, list[np.ndarray]],
) -> FloorPlan | None:
    """Lay out the coordinate frame that holds the most boxes, or return None without any.

    `paths` holds the camera's positions by coordinate frame.
    """
    placed = [(entry, box) for entry in candidates if (box := place_of(entry))]
    if not placed:
        return None
    frame_id = Counter(box.frame_id for _, box in placed).most_common(1)[0][0]
    shown = [(entry, box) for entry, box in placed if box.frame_id == frame_id]
    old_boxes = {entry["id"]: old for entry, box in shown if (old := old_place_of(entry, box))}
    surfaces = [each for each in surfaces if each["frame_id"] == frame_id][:MOST_SURFACES]
    scans = scans_of([each for each in keyframes if each.pose.world.name == frame_id])
    path = np.reshape(paths.get(frame_id) or [scan.position for scan in scans], (-1, 3))

    boxes = [*(box for _, box in shown), *old_boxes.values()]
    outlines = [np.reshape(each["outline"], (-1, 3)) for each in surfaces]
    points = np.vstack([path, *(box.corners for box in boxes), *outlines])
    up = np.array(surfaces[0]["up"]) if surfaces else _shared_up(boxes)
    axes = _page_axes(up, points, scans)
    room = room_of(scans, axes, up)
    # The area that was seen may reach far past the last thing, so it does not count for the extent.
    flat = np.vstack([points @ axes, *room.walls])
    low, extent = flat.min(axis=0), np.maximum(np.ptp(flat, axis=0), 0.1)
    zoom = SIDE / extent.max()

    def drawn(flat: np.ndarray) -> np.ndarray:
        return np.rint((flat - low) * zoom).astype(np.int32)

    def hull(box: Box) -> np.ndarray:
        return cv2.convexHull(drawn(box.corners @ axes))

    def footprint(entry: Entry, box: Box) -> Footprint:
        if not (old := old_boxes.get(entry["id"])):
            return Footprint(entry, svg_rings([hull(box)]), "", "")
        way = drawn(np.array([old.center, box.center]) @ axes)
        return Footprint(entry, svg_rings([hull(box)]), svg_rings([hull(old)]), _svg_line(way))

    levels = [
        (surface, svg_rings([drawn(outline @ axes)]))
        for surface, outline in zip(surfaces, outlines, strict=True)
    ]
    levels.sort(key=lambda level: level[0]["height"])
    shown.sort(key=lambda each: -cv2.contourArea(hull(each[1])))
    return FloorPlan(
        frame_id=frame_id,
        width=round(extent[0] * zoom),
        height=round(extent[1] * zoom),
        metre=zoom if CoordinateFrame.named(frame_id).is_metric else None,
        seen=svg_rings(map(drawn, room.seen)),
        furniture=svg_rings(map(drawn, room.furniture)),
        walls="".join(_svg_line(drawn(ends)) for ends in room.walls),
        floors=[shape for each, shape in levels if _is_floor(each)],
        tops=[Top(each.get("label") or "", shape) for each, shape in levels if not _is_floor(each)],
        footprints=[footprint(*each) for each in shown],
        path=_svg_line(drawn(path @ axes)),
        start=drawn(path[0] @ axes).tolist() if len(path) else None,
        elsewhere=len(placed) - len(shown),
    )


def old_place_of(entry: Entry, box: Box) -> Box | None:
    """Return the box that a moved candidate has left, if it is in the same frame as `box`."""
    old = box_of((entry.get("before") or {}).get("box")) if entry.get("change") == "moved" else None
    return old if old and old.frame_id == box.frame_id else None


def svg_rings(rings: Iterable[np.ndarray]) -> str:
    """Return SVG path data for closed rings of integer points."""
    return "".join(f"{_svg_line(ring)}Z" for ring in rings if len(ring))


def _svg_line(points: np.ndarray) -> str:
    return f"M{' '.join(map(str, points.ravel().tolist()))}" if len(points) else ""


def _is_floor(surface: dict[str, Any]) -> bool:
    return surface.get("height_above_floor") == 0


def _shared_up(boxes: list[Box]) -> np.ndarray:
    ups = np.array([box.rotation[:, 2] for box in boxes])
    return ups[(ups @ ups.T > 0.98).sum(axis=1).argmax()]


def _page_axes(up: np.ndarray, points: np.ndarray, scans: list[Scan]) -> np.ndarray:
    """Return the page's right and down directions in the world, as the columns of a 3x2 matrix.

    The walls run along the page's edges, and the longest extent runs across the page.
    """
    level = np.linalg.svd(up[None])[2][1:].T
    _, (length, width), degrees = cv2.minAreaRect(((points - points[0]) @ level).astype(np.float32))
    angle = np.radians(degrees + 90 * (width > length))
    if (walls := wall_direction(scans, level)) is not None:
        angle = walls + np.pi / 2 * round((angle - walls) / (np.pi / 2))
    right = level @ np.array([np.cos(angle), np.sin(angle)])
    down = np.cross(right, up)
    # Turn it so that the camera, whose positions come first, looks up the page.
    is_below = (points[0] - points.mean(axis=0)) @ down >= 0
    return np.column_stack([right, down]) * (1 if is_below else -1)
