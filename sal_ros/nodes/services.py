"""The services of `discovery_node`. They ask the worker only for a snapshot, between two frames."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sal_ros.srv import (
    CorrectCandidates,
    FindCandidates,
    ForgetCandidate,
    GetCandidate,
    GetCloseUp,
    HoldCandidate,
    ListCandidates,
    ListCorrections,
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

MOST_IDS = 100  # in one correction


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
        (SetLabel, "set_surface_label", _set_surface_label),
        (SetLabel, "suggest_surface_label", _suggest_surface_label),
        (CorrectCandidates, "merge", _merge),
        (CorrectCandidates, "split", _split),
        (CorrectCandidates, "reject", _reject),
        (CorrectCandidates, "restore", _restore),
        (Trigger, "undo", _undo),
        (ListCorrections, "list_corrections", _list_corrections),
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


def _label_of(request: Any) -> tuple[int, str, float]:
    return request.id, request.label, round(request.score, 6)  # The score arrives as a float32.


def _set_label(run: Run, worker: Worker, request: Any, response: Any) -> None:
    worker.call(run.label, *_label_of(request))


def _suggest_label(run: Run, worker: Worker, request: Any, response: Any) -> None:
    worker.call(run.suggest_label, *_label_of(request))


def _set_surface_label(run: Run, worker: Worker, request: Any, response: Any) -> None:
    worker.call(run.edit, run.discovery.label_surface, *_label_of(request))


def _suggest_surface_label(run: Run, worker: Worker, request: Any, response: Any) -> None:
    if not worker.call(run.edit, run.discovery.suggest_surface_label, *_label_of(request)):
        raise InputError(f"The label of surface {request.id} was given. Use set_surface_label.")


def _ids_of(request: Any, least: int = 1, most: int = MOST_IDS) -> list[int]:
    if not least <= len(request.ids) <= most:
        wanted = f"{least} to {most} ids" if least < most else "one id"
        raise InputError(f"The request has {len(request.ids)} ids. Give {wanted}.")
    return [*request.ids]


def _correct(run: Run, correction: Callable[..., str], ids: list[int]) -> str:
    for id in ids if run.discovery.workspace.is_bounded else ():
        run.discovery.candidate(id)  # This refuses one that is outside.
    return run.edit(correction, *ids)


def _merge(run: Run, worker: Worker, request: Any, response: Any) -> None:
    response.message = worker.call(_correct, run, run.discovery.merge, _ids_of(request, least=2))


def _split(run: Run, worker: Worker, request: Any, response: Any) -> None:
    response.message = worker.call(_correct, run, run.discovery.split, _ids_of(request, most=1))


def _reject(run: Run, worker: Worker, request: Any, response: Any) -> None:
    response.message = worker.call(_correct, run, run.discovery.reject, _ids_of(request))


def _restore(run: Run, worker: Worker, request: Any, response: Any) -> None:
    response.message = worker.call(run.edit, run.discovery.restore, *_ids_of(request))


def _undo(run: Run, worker: Worker, request: Any, response: Any) -> None:
    response.message = worker.call(run.edit, run.discovery.undo)


def _list_corrections(run: Run, worker: Worker, request: Any, response: Any) -> None:
    response.corrections = worker.call(run.discovery.corrections)
    response.rejected = [each.id for each in worker.call(run.discovery.rejected)]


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
