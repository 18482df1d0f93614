"""Builds ROS messages from results and candidates."""

import array
import functools
import importlib
import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose
from sal_ros.msg import (
    Annotation,
    AnnotationArray,
    Box3D,
    Candidate,
    CandidateArray,
    Checks,
    Handled,
    Name,
    NameArray,
    ObjectView,
    Proposal,
    ProposalArray,
    Stacking,
    Surface,
    SurfaceArray,
)
from sensor_msgs.msg import RegionOfInterest

from sal_ros.data.candidate import Candidate as MapCandidate
from sal_ros.data.candidate import View, revision_of
from sal_ros.data.frame import Frame
from sal_ros.data.result import Result
from sal_ros.data.surface import Surface as MapSurface
from sal_ros.geometry.box import Box
from sal_ros.geometry.poses import quaternion_of
from sal_ros.io.messages.encoding import (
    Fields,
    cloud_fields,
    header_fields,
    image_fields,
    roi_fields,
    time_fields,
    vector_fields,
)
from sal_ros.io.results.rle import run_lengths
from sal_ros.mapping.joining import Summary
from sal_ros.nodes.output.anchor import Anchor


def build(value: Any) -> Any:
    """Build the ROS message that a `Fields` describes, converting nested values too."""
    if isinstance(value, Fields):
        fields = {field: build(entry) for field, entry in value.values.items()}
        return _message_class(value.type)(**fields)
    if isinstance(value, np.ndarray):
        # Any other kind of sequence is checked element by element: 300 ms for an image.
        return array.array(value.dtype.char, value.tobytes())
    return [build(entry) for entry in value] if isinstance(value, list) else value


@functools.cache
def _message_class(message_type: str) -> Any:
    module, _, name = message_type.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), name)


def header_of(source: Frame | Anchor | View) -> Any:
    """Return a `Header` with the stamp and the coordinate frame of `source`."""
    return build(header_fields(source.stamp_ns or 0, source.frame_id))


def image_message(header: Any, image: np.ndarray) -> Any:
    """Return an array as an `Image`, whose encoding follows from its shape and type."""
    return build(image_fields(header, image))


def saliency_message(header: Any, saliency: np.ndarray) -> Any:
    """Return an HxW saliency map with values from 0 to 1 as a mono8 `Image`."""
    return image_message(header, np.rint(255 * saliency).astype(np.uint8))


def mask_fields(roi: tuple[int, int, int, int], mask: np.ndarray) -> dict[str, Any]:
    """Return the `roi` and run-length `mask` fields of a proposal or a salient region."""
    x, y, width, height = map(int, roi)
    region = RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height)
    return {"roi": region, "mask": build(run_lengths(mask))}


def proposals_message(header: Any, run_id: str, result: Result) -> Any:
    """Return a frame's proposals as a `ProposalArray`."""
    height, width = result.labels.shape
    proposals = [
        Proposal(
            id=proposal.id,
            score=proposal.score,
            saliency=proposal.saliency,
            convexity=proposal.convexity,
            box=box_message(proposal.box),
            **mask_fields(proposal.roi, proposal.roi_mask),
        )
        for proposal in result.proposals
    ]
    return ProposalArray(
        header=header, run_id=run_id, width=width, height=height, proposals=proposals
    )


def candidate_message(candidate: MapCandidate | Summary, anchor: Anchor) -> Any:
    """Return a `Candidate` message with its box in the anchor's coordinate frame."""
    # A constructor builds every nested message even if it is given one, so those are filled in.
    message = Candidate(
        id=candidate.id,
        merged=list(candidate.merged),
        score=candidate.score,
        state=getattr(Candidate, candidate.state.name),
        sightings=candidate.sightings,
    )
    message.first_seen.sec, message.first_seen.nanosec = divmod(candidate.first_seen_ns, 10**9)
    message.last_seen.sec, message.last_seen.nanosec = divmod(candidate.last_seen_ns, 10**9)
    _fill_box(message.box, anchor.placed(candidate.box))
    return message


class CandidateLists:
    """Builds `CandidateArray` messages, reusing the entries that have not changed."""

    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._entries: dict[int, tuple[tuple[object, ...], Any]] = {}

    def message(self, candidates: list[MapCandidate], anchor: Anchor) -> Any:
        """Return a `CandidateArray` with the boxes in the anchor's coordinate frame."""
        known, self._entries = self._entries, {}
        place = anchor.frame_id, anchor.tracked_in, anchor.motion.tobytes()
        for candidate in candidates:
            entry, revision = known.get(candidate.id), (place, revision_of(candidate))
            if not entry or entry[0] != revision:
                entry = revision, candidate_message(candidate, anchor)
            self._entries[candidate.id] = entry
        entries = [message for _, message in self._entries.values()]
        return CandidateArray(header=header_of(anchor), run_id=self._run_id, candidates=entries)


def annotations_message(run_id: str, candidates: list[MapCandidate], anchor: Anchor) -> Any:
    """Return an `AnnotationArray` of the candidates that have a label or are held."""
    annotations = [
        Annotation(
            id=each.id,
            label=each.label or "",
            label_score=each.label_score or 0.0,
            is_held=each.is_held,
        )
        for each in candidates
        if each.label or each.is_held
    ]
    return AnnotationArray(header=header_of(anchor), run_id=run_id, annotations=annotations)


def name_message(candidate: MapCandidate) -> Any:
    """Return a `Name` message, which tells a person's label from a suggested one."""
    if not candidate.label:
        source = Name.CLEARED if candidate.marks.label_cleared else Name.NONE
        return Name(id=candidate.id, source=source)
    source = Name.SUGGESTED if candidate.is_label_suggested else Name.GIVEN
    return Name(id=candidate.id, source=source, label=candidate.label, score=candidate.label_score)


def names_message(run_id: str, candidates: list[MapCandidate], anchor: Anchor) -> Any:
    """Return a `NameArray` of the candidates that have a label, or whose label was cleared."""
    names = [name_message(each) for each in candidates if each.label or each.marks.label_cleared]
    return NameArray(header=header_of(anchor), run_id=run_id, names=names)


def stacking_message(run_id: str, candidates: list[MapCandidate], anchor: Anchor) -> Any:
    """Return a `Stacking` message of the candidates that rest on another."""
    pairs = {each.id: each.rests_on for each in candidates if each.rests_on}
    return Stacking(
        header=header_of(anchor), run_id=run_id, ids=[*pairs], rests_on=[*pairs.values()]
    )


def handled_message(run_id: str, candidates: list[MapCandidate], anchor: Anchor) -> Any:
    """Return a `Handled` message of the candidates that were seen to move in a hand."""
    ids = [each.id for each in candidates if each.was_handled]
    return Handled(header=header_of(anchor), run_id=run_id, ids=ids)


def checks_message(run_id: str, candidates: list[MapCandidate], anchor: Anchor) -> Any:
    """Return a `Checks` message of when each candidate's place was last checked."""
    ids, stamps = [each.id for each in candidates], [each.last_checked_ns for each in candidates]
    times = {stamp: build(time_fields(stamp)) for stamp in set(stamps)}
    return Checks(
        header=header_of(anchor), run_id=run_id, ids=ids, last_checked=[*map(times.get, stamps)]
    )


def surfaces_message(run_id: str, surfaces: list[MapSurface], anchor: Anchor) -> Any:
    """Return a `SurfaceArray` of those surfaces whose place in the anchor's frame is known."""
    placed = [*map(surface_message, filter(None, map(anchor.placed_surface, surfaces)))]
    return SurfaceArray(header=header_of(anchor), run_id=run_id, surfaces=placed)


def surface_message(surface: MapSurface) -> Any:
    """Return a `Surface` message in the surface's own coordinate frame."""
    above_floor = surface.height_above_floor
    return Surface(
        id=surface.id,
        label=surface.label or "",
        is_label_suggested=surface.is_label_suggested,
        up=build(vector_fields("Vector3", surface.up)),
        height=float(surface.height),
        height_above_floor=math.nan if above_floor is None else float(above_floor),
        outline=[build(vector_fields("Point", corner)) for corner in surface.outline],
    )


def cloud_message(candidates: list[MapCandidate], anchor: Anchor) -> Any:
    """Return the candidates' clouds as one `PointCloud2`, with each point labelled by its id."""
    parts = [anchor.points_of(candidate) for candidate in candidates]
    points = np.vstack([np.empty((0, 3)), *(points for points, _ in parts)])
    colors = np.vstack([np.empty((0, 3), np.uint8), *(colors for _, colors in parts)])
    labels = np.repeat([each.id for each in candidates], [len(points) for points, _ in parts] or 0)
    return build(cloud_fields(header_of(anchor), points, colors, labels))


def view_message(run_id: str, view: View) -> Any:
    """Return a candidate's view as an `ObjectView`."""
    header = header_of(view)
    return ObjectView(
        header=header,
        run_id=run_id,
        candidate_id=view.candidate_id,
        quality=view.quality,
        image=image_message(header, view.image),
        mask=image_message(header, view.mask * np.uint8(255)),
        roi=build(roi_fields(*view.roi)),
        box=box_message(view.box),
    )


def pose_message(matrix: np.ndarray) -> Any:
    """Return a 4x4 pose as a `Pose`."""
    return Pose(
        position=build(vector_fields("Point", matrix[:3, 3])),
        orientation=build(vector_fields("Quaternion", quaternion_of(matrix[:3, :3]))),
    )


def box_message(box: Box | None) -> Any:
    """Return a box as a `Box3D`, which is marked as not valid if `box` is None."""
    _fill_box(message := Box3D(), box)
    return message


def _fill_box(message: Any, box: Box | None) -> None:
    if box:
        message.valid = True
        place, turn, size = message.center.position, message.center.orientation, message.size
        place.x, place.y, place.z = box.center.tolist()
        turn.x, turn.y, turn.z, turn.w = box.orientation.tolist()
        size.x, size.y, size.z = box.size.tolist()
