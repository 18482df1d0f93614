"""The services with which a robot goes to a thing, learns where to look next, and ends a round."""

import functools
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from sal_ros.msg import ChangeArray, Look, Viewpoint
from sal_ros.srv import EndRound, GetViewpoint, LookNext

from sal_ros.discovery import LOST
from sal_ros.errors import InputError
from sal_ros.io.geometry.poses import is_pose, pose_matrix
from sal_ros.io.messages.encoding import header_fields, time_fields, vector_fields
from sal_ros.io.results.files import REPORT
from sal_ros.mapping.patrol.goals import Goal
from sal_ros.mapping.patrol.looks import list_looks
from sal_ros.mapping.patrol.survey import Survey
from sal_ros.nodes.output.changes import change_message
from sal_ros.nodes.output.messages import build, candidate_message, header_of, pose_message
from sal_ros.nodes.run import Run
from sal_ros.nodes.services import serve

USUAL_COUNT = 100  # looks in an answer
NO_BASE = (
    "TF has no frame like base_link above the camera, so the base is taken to be under the "
    "camera. Set base_frame."
)


def serve_patrol(node: Any, run: Run) -> None:
    """Create the services `~/get_viewpoint`, `~/look_next` and `~/end_round`."""
    for service_class, name, fill in [
        (GetViewpoint, "get_viewpoint", _get_viewpoint),
        (LookNext, "look_next", _look_next),
        (EndRound, "end_round", _end_round),
    ]:
        serve(node, service_class, name, functools.partial(fill, node, run))


def _get_viewpoint(node: Any, run: Run, request: Any, response: Any) -> None:
    survey, candidate, anchor = node.worker.call(
        lambda: (_survey(node, run), run.discovery.candidate(request.id), run.anchor)
    )
    goal = survey.goal(candidate)
    response.header, response.message = header_of(anchor), _caveats(node, run, survey, [goal])
    response.viewpoint = _viewpoint_message(goal)
    response.candidate = candidate_message(candidate, anchor)
    response.last_checked = build(time_fields(candidate.last_checked_ns))


def _look_next(node: Any, run: Run, request: Any, response: Any) -> None:
    unreachable = [*map(_matrix_of, request.unreachable)]
    survey, candidates, anchor = node.worker.call(
        lambda: (_survey(node, run), run.discovery.candidates(), run.anchor)
    )
    looks = list_looks(
        survey, candidates, request.max_age or None, request.with_floors, unreachable
    )
    response.total, looks = len(looks), looks[: request.max_count or USUAL_COUNT]
    response.header = header_of(anchor)
    response.message = _caveats(node, run, survey, [each.goal for each in looks])
    response.looks = [
        Look(
            reason=getattr(Look, each.reason.name),
            id=each.id,
            last_checked=build(time_fields(each.last_checked_ns or 0)),
            viewpoint=_viewpoint_message(each.goal),
        )
        for each in looks
    ]


def _end_round(node: Any, run: Run, request: Any, response: Any) -> None:
    (ended, folder), anchor = node.worker.call(lambda: (run.end_round(), run.anchor))
    changes = [change_message(each.change, each, anchor) for each in ended.changes]
    response.changes = ChangeArray(header=header_of(anchor), run_id=run.id, changes=changes)
    response.first_seen = [each.id for each in ended.first_seen]
    response.unchecked = [each.id for each in ended.unchecked]
    response.message = str(ended)
    if folder:
        response.folder, response.report = str(folder), str(folder / REPORT)


def _survey(node: Any, run: Run) -> Survey:
    if not (world := node.parameters.own.world_frame):
        raise InputError("A goal lies in a fixed TF frame. Start the node with world_frame set.")
    if not run.anchor.is_in_world:
        raise InputError(f"No frame has had a pose in {world!r} yet. See /diagnostics.")
    return run.discovery.survey(run.anchor.frame_id)


def _caveats(node: Any, run: Run, survey: Survey, goals: list[Goal]) -> str:
    """Return why the goals may be off, or raise InputError if `base_frame` cannot be honoured."""
    lacks_base = not all(each.has_mount for each in goals)
    if lacks_base and (base := node.parameters.own.base_frame):
        raise InputError(
            f"TF has not led from the camera to {base!r}. Wait for a frame, or correct base_frame."
        )
    # Before a round's first frame, the camera has had no chance to find its place.
    is_lost = run.discovery.is_lost and survey.start_ns is not None
    return " ".join([NO_BASE] * lacks_base + [LOST] * is_lost)


def _viewpoint_message(goal: Goal) -> Any:
    header = build(header_fields(0, goal.frame_id))
    return Viewpoint(
        base=PoseStamped(header=header, pose=pose_message(goal.pose)),
        target=build(vector_fields("Point", goal.target)),
        camera=pose_message(goal.camera_pose),
        camera_name=goal.camera_name,
    )


def _matrix_of(pose: Any) -> np.ndarray:
    place, turn = pose.position, pose.orientation
    if not is_pose(values := (place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w)):
        raise InputError(f"{values} is no pose. Pass a viewpoint's base.pose as unreachable.")
    return pose_matrix(values[:3], values[3:])
