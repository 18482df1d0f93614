"""The services of `discovery_node`. They ask the worker only for a snapshot, between two frames."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sal_ros.srv import (
    FindCandidates,
    ForgetCandidate,
    GetCandidate,
    GetCloseUp,
    HoldCandidate,
    ListCandidates,
    SetLabel,
)
from std_srvs.srv import Trigger

from sal_ros.data.candidate import State
from sal_ros.errors import InputError
from sal_ros.geometry.box import transform
from sal_ros.io.messages.encoding import header_fields
from sal_ros.nodes.output import messages
from sal_ros.nodes.picking import fill_close_up
from sal_ros.nodes.run import Run
from sal_ros.nodes.runtime.worker import Worker


def serve(
    node: Any, service_class: Any, name: str, fill: Callable[[Any, Any], None], waits: bool = False
) -> None:
    """Create the service `~/name`, whose `fill(request, response)` runs on the service thread.

    The caller gets an answer whatever `fill` raises. The response's `success` and `message`, if it
    has them, report the error. If `fill` `waits`, each request gets a thread of its own.
    """

    def answer(request: Any, response: Any) -> Any:
        success, message = False, "It failed. See the node's log."
        with node.problems.caught():
            try:
                fill(request, response)
                success = True
            except InputError as error:
                message = str(error)
        if hasattr(response, "success"):
            response.success, response.message = success, response.message if success else message
        return response

    node.service_thread.create_service(service_class, f"~/{name}", answer, waits)


def serve_run(node: Any, run: Run) -> None:
    """Create the services that query, edit, save and reset a run's candidates."""
    for service_class, name, fill in [
        (ListCandidates, "list_candidates", _list_candidates),
        (GetCandidate, "get_candidate", _get_candidate),
        (FindCandidates, "find_candidates", _find_candidates),
        (GetCloseUp, "get_close_up", _get_close_up),
        (SetLabel, "set_label", _set_label),
        (SetLabel, "suggest_label", _suggest_label),
        (HoldCandidate, "hold", _hold),
        (ForgetCandidate, "forget", _forget),
        (Trigger, "save", _save),
        (Trigger, "reset", _reset),
    ]:
        serve(node, service_class, name, functools.partial(fill, run, node.worker))


def save_and_forget(run: Run, worker: Worker) -> None:
    """Save the result if there is an archive, then clear the map. A failed save clears nothing."""
    if run.archive:
        worker.call(run.archive.save, False).result()
    worker.call(run.reset)


def _list_candidates(run: Run, worker: Worker, request: Any, response: Any) -> None:
    snapshot = worker.call(lambda: (run.discovery.candidates(), run.anchor))
    response.candidates = messages.CandidateLists(run.id).message(*snapshot)


def _get_candidate(run: Run, worker: Worker, request: Any, response: Any) -> None:
    candidate, anchor = worker.call(lambda: (run.discovery.candidate(request.id), run.anchor))
    response.header, response.run_id = messages.header_of(anchor), run.id
    response.candidate = messages.candidate_message(candidate, anchor)
    response.views = [messages.view_message(run.id, view) for view in run.views_of(candidate)]
    response.cloud = messages.cloud_message([candidate], anchor)


def _find_candidates(run: Run, worker: Worker, request: Any, response: Any) -> None:
    def search() -> tuple[list[Any], Any]:
        if not request.radius:
            return run.discovery.candidates(), run.anchor
        place = np.array([request.place.x, request.place.y, request.place.z])
        place = transform(np.linalg.inv(run.anchor.motion), place)
        return run.discovery.near(place, request.radius, run.anchor.tracked_in or ""), run.anchor

    (found, anchor), label = worker.call(search), request.label.strip().casefold()
    found = [each for each in found if label in ("", (each.label or "").casefold())]
    found = [each for each in found if each.state is not State.GONE]
    response.candidates = messages.CandidateLists(run.id).message(found, anchor)
    response.annotations = messages.annotations_message(run.id, found, anchor).annotations


def _get_close_up(run: Run, worker: Worker, request: Any, response: Any) -> None:
    candidate, result, id, anchor = worker.call(lambda: (*run.sighting_of(request.id), run.anchor))
    seen = result.close_up(id)
    if seen.frame_id != anchor.tracked_in:
        raise InputError(f"The camera has no pose in {anchor.frame_id!r} yet. Check TF.")
    header = messages.build(header_fields(result.frame.stamp_ns or 0, anchor.frame_id))
    response.header, response.rests_on = header, candidate.rests_on or 0
    response.candidate = messages.candidate_message(candidate, anchor)
    seen = seen.transformed(anchor.motion, anchor.frame_id)._replace(id=candidate.id)
    fill_close_up(response, header, result.frame, seen)


def _set_label(run: Run, worker: Worker, request: Any, response: Any) -> None:
    # The score is rounded because it arrives as a float32.
    worker.call(run.label, request.id, request.label, round(request.score, 6))


def _suggest_label(run: Run, worker: Worker, request: Any, response: Any) -> None:
    worker.call(run.suggest_label, request.id, request.label, round(request.score, 6))


def _hold(run: Run, worker: Worker, request: Any, response: Any) -> None:
    worker.call(run.hold, request.id, request.is_held)


def _forget(run: Run, worker: Worker, request: Any, response: Any) -> None:
    worker.call(run.forget, request.id)


def _save(run: Run, worker: Worker, request: Any, response: Any) -> None:
    if not run.archive:
        raise InputError("There is nowhere to save. Start the node with output_dir set.")
    if not (folder := worker.call(run.archive.save, False).result()):
        raise InputError("No frame has been processed yet. See /diagnostics for the reason.")
    response.message = str(folder)


def _reset(run: Run, worker: Worker, request: Any, response: Any) -> None:
    save_and_forget(run, worker)
    if run.archive and run.archive.path:
        worker.call(run.archive.note_change)
