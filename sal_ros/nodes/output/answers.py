"""Fills in the answers to the services that describe and count."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sal_ros.msg import Event, KindCount

from sal_ros.data.candidate import Candidate
from sal_ros.data.event import Event as MapEvent
from sal_ros.geometry.box import transform
from sal_ros.io.messages.encoding import time_fields, vector_fields
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.messages import (
    build,
    candidate_message,
    header_of,
    name_message,
    pose_message,
)


def fill_description(response: Any, candidate: Candidate, anchor: Anchor) -> None:
    """Fill in what a `DescribeCandidate` response says of the candidate itself."""
    response.header, response.candidate = header_of(anchor), candidate_message(candidate, anchor)
    response.name = name_message(candidate)
    response.last_checked = build(time_fields(candidate.last_checked_ns))
    response.change = candidate.change.value if candidate.change else ""
    response.history = [_event_message(each, anchor) for each in candidate.history]
    if candidate.viewpoint and candidate.viewpoint.frame_id == anchor.tracked_in:
        response.has_viewpoint = True
        response.viewpoint = pose_message(anchor.motion @ candidate.viewpoint.pose)


def fill_count(
    response: Any, kinds: Mapping[str, list[int]], entries: Iterable[Mapping[str, Any]]
) -> None:
    """Fill in a `CountObjects` response, with a note on those of all `entries` without a name."""
    response.kinds = [KindCount(kind=kind, ids=ids) for kind, ids in kinds.items()]
    response.total = sum(map(len, kinds.values()))
    if unnamed := sum(not each["label"] and each["state"] != "gone" for each in entries):
        response.message = f"Without a name, and so under no kind: {unnamed}."


def _event_message(event: MapEvent, anchor: Anchor) -> Any:
    message = Event(
        kind=event.kind,
        reason=event.reason,
        visit=event.visit,
        stamp=build(time_fields(event.stamp_ns)),
        other_id=event.other_id,
    )
    if event.position and event.world_frame == anchor.tracked_in:
        position = transform(anchor.motion, np.array(event.position))
        message.has_position, message.position = True, build(vector_fields("Point", position))
    return message
