"""Results as ROS messages."""

import array
import importlib
from typing import Any

import numpy as np
from sal_ros.msg import Box3D, Candidate, CandidateArray, ObjectView, Proposal, ProposalArray

from sal_ros.box import Box
from sal_ros.io.encoding import Fields, header_fields, image_fields, roi_fields, time_fields
from sal_ros.io.rle import run_lengths
from sal_ros.result import Result
from sal_ros.tracking import candidate as tracking


def build(value: Any) -> Any:
    """The message that some `Fields` describe."""
    if isinstance(value, Fields):
        module, _, name = value.type.replace("/", ".").rpartition(".")
        message_class = getattr(importlib.import_module(module), name)
        return message_class(**{field: build(entry) for field, entry in value.values.items()})
    if isinstance(value, np.ndarray):
        # Any other kind of sequence is checked element by element: 300 ms for an image.
        return array.array(value.dtype.char, value.tobytes())
    return [build(entry) for entry in value] if isinstance(value, list) else value


def image_message(header: Any, image: np.ndarray) -> Any:
    return build(image_fields(header, image))


def proposals_message(header: Any, run_id: str, result: Result) -> Any:
    height, width = result.labels.shape
    proposals = [
        Proposal(
            id=proposal.id,
            score=proposal.score,
            saliency=proposal.saliency,
            convexity=proposal.convexity,
            roi=build(roi_fields(*proposal.roi)),
            mask=build(run_lengths(proposal.roi_mask).astype(np.uint32)),
            box=_box_message(proposal.box),
        )
        for proposal in result.proposals
    ]
    return ProposalArray(
        header=header, run_id=run_id, width=width, height=height, proposals=proposals
    )


def candidates_message(run_id: str, candidates: list[tracking.Candidate], result: Result) -> Any:
    """An estimated trajectory is no map of the robot's, so its boxes go into the camera's frame."""
    frame = result.frame
    frame_id = frame.frame_id if frame.pose is None else frame.world_frame
    change = (
        np.eye(4) if frame.pose is not None or result.pose is None else np.linalg.inv(result.pose)
    )
    entries = []
    for candidate in candidates:
        box = candidate.box
        placed = (
            box.transformed(change, frame_id)
            if box and box.frame_id == result.world_frame
            else None
        )
        entries.append(
            Candidate(
                id=candidate.id,
                merged=list(candidate.merged),
                score=candidate.score,
                state=getattr(Candidate, candidate.state.name),
                first_seen=build(time_fields(candidate.first_seen_ns)),
                last_seen=build(time_fields(candidate.last_seen_ns)),
                sightings=candidate.sightings,
                box=_box_message(placed),
            )
        )
    header = build(header_fields(frame.stamp_ns or 0, frame_id))
    return CandidateArray(header=header, run_id=run_id, candidates=entries)


def view_message(run_id: str, view: tracking.View) -> Any:
    header = build(header_fields(view.stamp_ns, view.frame_id))
    return ObjectView(
        header=header,
        run_id=run_id,
        candidate_id=view.candidate_id,
        quality=view.quality,
        image=image_message(header, view.image),
        mask=image_message(header, view.mask * np.uint8(255)),
        roi=build(roi_fields(*view.roi)),
        box=_box_message(view.box),
    )


def _box_message(box: Box | None) -> Any:
    message = Box3D(valid=box is not None)
    if box:
        place, turn, size = message.center.position, message.center.orientation, message.size
        place.x, place.y, place.z = box.center.tolist()
        turn.x, turn.y, turn.z, turn.w = box.orientation.tolist()
        size.x, size.y, size.z = box.size.tolist()
    return message
