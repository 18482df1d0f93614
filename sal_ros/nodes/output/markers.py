"""Candidates as RViz markers: a box for each, and its id and label."""

from typing import Any

from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from sal_ros.data.candidate import Candidate, State
from sal_ros.geometry.box import Box
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.messages import box_message, header_of
from sal_ros.report.overlay import color_of

BOXES, IDS = "boxes", "ids"  # the markers' namespaces
VISIBLE_OPACITY, REMEMBERED_OPACITY = 0.5, 0.2
TEXT_HEIGHT = 0.04  # metres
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


def _box_and_id(header: Any, candidate: Candidate, box: Box) -> list[Any]:
    red, green, blue = (channel / 255 for channel in color_of(candidate.id))
    opacity = VISIBLE_OPACITY if candidate.state is State.VISIBLE else REMEMBERED_OPACITY
    shared = {"header": header, "id": candidate.id, "pose": box_message(box).center}
    cube = Marker(ns=BOXES, type=Marker.CUBE, **shared)
    cube.scale.x, cube.scale.y, cube.scale.z = box.size.clip(THINNEST).tolist()
    cube.color = ColorRGBA(r=red, g=green, b=blue, a=opacity)
    caption = f"{candidate.id} {candidate.label or ''}".strip()
    text = Marker(ns=IDS, type=Marker.TEXT_VIEW_FACING, text=caption, **shared)
    text.scale.z, text.color = TEXT_HEIGHT, ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
    return [cube, text]
