"""The services of `discovery_node`. They ask the worker only for a snapshot, between two frames."""

import functools
from collections.abc import Callable
from typing import Any

from sal_ros.srv import GetCandidate, ListCandidates
from std_srvs.srv import Trigger

from sal_ros.errors import InputError
from sal_ros.nodes.output import messages
from sal_ros.nodes.run import Run
from sal_ros.nodes.runtime.worker import Worker


def serve(node: Any, service_class: Any, name: str, fill: Callable[[Any, Any], None]) -> None:
    """`fill` takes the request and the response. A caller gets an answer whatever it raises."""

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

    node.service_thread.create_service(service_class, f"~/{name}", answer)


def serve_run(node: Any, run: Run) -> None:
    for service_class, name, fill in [
        (ListCandidates, "list_candidates", _list_candidates),
        (GetCandidate, "get_candidate", _get_candidate),
        (Trigger, "save", _save),
        (Trigger, "reset", _reset),
    ]:
        serve(node, service_class, name, functools.partial(fill, run, node.worker))


def save_and_forget(run: Run, worker: Worker) -> None:
    """If the candidates cannot be saved, they are kept."""
    if run.archive:
        worker.call(run.archive.save, False).result()
    worker.call(run.reset)


def _list_candidates(run: Run, worker: Worker, request: Any, response: Any) -> None:
    response.candidates = messages.candidates_message(run.id, *worker.call(run.snapshot))


def _get_candidate(run: Run, worker: Worker, request: Any, response: Any) -> None:
    candidates, anchor = worker.call(run.snapshot)
    for candidate in candidates:
        if request.id in (candidate.id, *candidate.merged):
            response.header, response.run_id = messages.header_of(anchor), run.id
            response.candidate = messages.candidate_message(candidate, anchor)
            response.views = [messages.view_message(run.id, view) for view in candidate.views]
            response.cloud = messages.cloud_message([candidate], anchor)
            return
    raise InputError(f"There is no candidate {request.id}. Call list_candidates for the ids.")


def _save(run: Run, worker: Worker, request: Any, response: Any) -> None:
    if not run.archive:
        raise InputError("There is nowhere to save. Start the node with output_dir set.")
    if not (folder := worker.call(run.archive.save, False).result()):
        raise InputError("No frame has been processed yet. See /diagnostics for the reason.")
    response.message = str(folder)


def _reset(run: Run, worker: Worker, request: Any, response: Any) -> None:
    save_and_forget(run, worker)
