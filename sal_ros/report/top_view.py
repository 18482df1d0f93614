"""The candidates and the camera's path, seen from above."""

from collections import Counter
from typing import Any, NamedTuple

import cv2
import numpy as np

from sal_ros.geometry.box import Box
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.io.results.entries import box_of

WIDTH = 600  # of the drawing, in its own units
MARGIN = 30


class Outline(NamedTuple):
    """The outline of a candidate's box, seen from above."""

    id: int
    points: str  # The value of an SVG `points` attribute.


class TopView(NamedTuple):
    """A drawing of the boxes and the camera's path from above, in the drawing's own units."""

    frame_id: str
    width: int
    height: int
    outlines: list[Outline]
    path: str  # The camera's path, as the value of an SVG `points` attribute.
    start: tuple[float, float] | None  # Where the camera's path begins.
    scale_length: float  # The length of the scale bar that `scale_text` labels.
    scale_text: str  # It is empty if the places are only up to scale.
    elsewhere: int  # The number of candidates whose boxes are in other coordinate frames.


def top_view(
    candidates: list[dict[str, Any]], paths: dict[str, list[np.ndarray]]
) -> TopView | None:
    """Lay out the coordinate frame that holds the most boxes, or return None without boxes.

    `paths` holds the camera's positions by coordinate frame. Candidates that are gone are left out.
    """
    boxes = {
        entry["id"]: box
        for entry in candidates
        if (box := box_of(entry["box"] or entry.get("unscaled_box"))) and entry["state"] != "gone"
    }
    if not boxes:
        return None
    frame_id = Counter(box.frame_id for box in boxes.values()).most_common(1)[0][0]
    shown = {id: box for id, box in boxes.items() if box.frame_id == frame_id}
    path = np.reshape(paths.get(frame_id, []), (-1, 3))
    everything = np.vstack([path, *(box.corners for box in shown.values())])

    axes = _level_axes(list(shown.values()), everything)
    flat = everything @ axes
    low, extent = flat.min(axis=0), np.ptp(flat, axis=0)
    zoom = (WIDTH - 2 * MARGIN) / max(extent.max(), 0.1)

    def drawn(points: np.ndarray) -> np.ndarray:
        return ((points @ axes - low) * zoom + MARGIN).astype(np.float32)

    hulls = {id: cv2.convexHull(drawn(box.corners)) for id, box in shown.items()}
    large_first = sorted(hulls, key=lambda id: -cv2.contourArea(hulls[id]))  # so none is hidden
    outlines = [Outline(id, _svg_points(hulls[id])) for id in large_first]
    metres = max(
        m for m in (0.01, 0.1, 0.5, 1, 5, 10, 100, 1000) if m * zoom < WIDTH / 3 or m == 0.01
    )
    scale_text = f"{metres:g} m" if metres >= 1 else f"{100 * metres:g} cm"
    start = tuple(drawn(path[0]).tolist()) if len(path) else None
    height = round(extent[1] * zoom) + 2 * MARGIN
    return TopView(
        frame_id,
        WIDTH,
        height,
        outlines,
        _svg_points(drawn(path)),
        start,
        metres * zoom,
        scale_text if CoordinateFrame.named(frame_id).is_metric else "",
        len(boxes) - len(shown),
    )


def _level_axes(boxes: list[Box], points: np.ndarray) -> np.ndarray:
    """Return the page's right and down directions in the world, as the columns of a 3x2 matrix.

    The up direction is the one that most boxes share, and the scene's longest extent runs across
    the page.
    """
    ups = np.array([box.rotation[:, 2] for box in boxes])
    up = ups[(ups @ ups.T > 0.98).sum(axis=1).argmax()]
    level = np.linalg.svd(up[None])[2][1:].T
    right = level @ np.linalg.eigh(np.cov((points @ level).T))[1][:, -1]
    down = np.cross(right, up)
    # Turn it so that the camera, whose positions come first, looks up the page.
    return np.column_stack([right, down]) * (
        1 if (points[0] - points.mean(axis=0)) @ down >= 0 else -1
    )


def _svg_points(points: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.reshape(-1, 2))
