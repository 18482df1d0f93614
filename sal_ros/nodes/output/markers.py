"""RViz markers: a box for each candidate, an outline for each surface, and their captions."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Pose
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from sal_ros.data.candidate import Candidate, State
from sal_ros.geometry.box import Box
from sal_ros.io.messages.encoding import vector_fields
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.messages import box_message, build, header_of
from sal_ros.report.overlay import color_of

BOXES, IDS = "boxes", "ids"  # the markers' namespaces
OUTLINES, NAMES = "surfaces", "surface_names"
VISIBLE_OPACITY, REMEMBERED_OPACITY = 0.5, 0.2
TEXT_HEIGHT, LINE_WIDTH = 0.04, 0.01  # metres
THINNEST = 0.001  # metres; RViz refuses a scale of zero


class Markers:
    """Builds marker arrays, and remembers what it has drawn so that it can delete it later."""

    def __init__(self) -> None:
        self._drawn: set[int] | None = None

    def message(self, candidates: list[Candidate], anchor: Anchor) -> Any:
        """Return a `MarkerArray` that draws these candidates and deletes all others."""
        header = header_of(anchor)
        boxes = {each: box for each in candidates if (box := anchor.box_of(each))}
        ids = {candidate.id for candidate in boxes}
        if self._drawn is None:  # An earlier run may have left markers in RViz.
            markers = [Marker(header=header, action=Marker.DELETEALL)]
        else:
            markers = [
                Marker(header=header, ns=namespace, id=id, action=Marker.DELETE)
                for id in sorted(self._drawn - ids)
                for namespace in (BOXES, IDS)
            ]
        self._drawn = ids
        for candidate, box in boxes.items():
            markers += _box_and_id(header, candidate, box)
        return MarkerArray(markers=markers)


def surface_markers(listing: Any) -> Any:
    """Return a `MarkerArray` that draws a `SurfaceArray` in place of all earlier ones."""
    markers = [Marker(header=listing.header, action=Marker.DELETEALL)]
    for surface in listing.surfaces:
        # RViz draws in float32, so the corners are given from the middle of the surface.
        corners = np.array([(each.x, each.y, each.z) for each in surface.outline])
        middle = corners.mean(axis=0)
        pose = Pose(position=build(vector_fields("Point", middle)))
        shared = {"header": listing.header, "id": surface.id, "pose": pose}
        line = Marker(ns=OUTLINES, type=Marker.LINE_STRIP, color=_color(surface.id, 1.0), **shared)
        line.points = [build(vector_fields("Point", c - middle)) for c in (*corners, corners[0])]
        line.scale.x = LINE_WIDTH
        markers += [line, _caption(NAMES, f"surface {surface.id} {surface.label}", shared)]
    return MarkerArray(markers=markers)


def _box_and_id(header: Any, candidate: Candidate, box: Box) -> list[Any]:
    opacity = VISIBLE_OPACITY if candidate.state is State.VISIBLE else REMEMBERED_OPACITY
    shared = {"header": header, "id": candidate.id, "pose": box_message(box).center}
    cube = Marker(ns=BOXES, type=Marker.CUBE, **shared)
    cube.scale.x, cube.scale.y, cube.scale.z = box.size.clip(THINNEST).tolist()
    cube.color = _color(candidate.id, opacity)
    return [cube, _caption(IDS, f"{candidate.id} {candidate.label or ''}", shared)]


def _caption(namespace: str, words: str, shared: dict[str, Any]) -> Any:
    text = Marker(ns=namespace, type=Marker.TEXT_VIEW_FACING, text=words.strip(), **shared)
    text.scale.z, text.color = TEXT_HEIGHT, ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
    return text


def _color(id: int, opacity: float) -> Any:
    red, green, blue = (channel / 255 for channel in color_of(id))
    return ColorRGBA(r=red, g=green, b=blue, a=opacity)
