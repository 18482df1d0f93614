"""The services of `discovery_node`. Each runs on the worker's thread, between two frames."""

import functools
from collections.abc import Callable
from typing import Any

from sal_ros.srv import GetCandidate, ListCandidates
from std_srvs.srv import Trigger

from sal_ros.errors import InputError
from sal_ros.nodes import messages
from sal_ros.nodes.run import Run


def serve(node: Any, service_class: Any, name: str, fill: Callable[[Any, Any], None]) -> None:
    """`fill` takes the request and the response. A caller gets an answer whatever it raises."""

    def answer(request: Any, response: Any) -> Any:
        success, message = False, "It failed. See the node's log."
        with node.problems.caught():
            try:
                node.worker.call(fill, request, response)
                success = True
            except InputError as error:
                message = str(error)
        if hasattr(response, "success"):
            response.success, response.message = success, response.message if success else message
        return response

    node.create_service(service_class, f"~/{name}", answer)


def serve_run(node: Any, run: Run) -> None:
    for service_class, name, fill in [
        (ListCandidates, "list_candidates", _list_candidates),
        (GetCandidate, "get_candidate", _get_candidate),
        (Trigger, "save", _save),
        (Trigger, "reset", _reset),
    ]:
        serve(node, service_class, name, functools.partial(fill, run))


def _list_candidates(run: Run, request: Any, response: Any) -> None:
    candidates = run.discovery.candidates()
    response.candidates = messages.candidates_message(run.id, candidates, run.anchor)


def _get_candidate(run: Run, request: Any, response: Any) -> None:
    for candidate in run.discovery.candidates():
        if request.id in (candidate.id, *candidate.merged):
            response.header, response.run_id = messages.header_of(run.anchor), run.id
            response.candidate = messages.candidate_message(candidate, run.anchor)
            response.views = [messages.view_message(run.id, view) for view in candidate.views]
            response.cloud = messages.cloud_message([candidate], run.anchor)
            return
    raise InputError(f"There is no candidate {request.id}. Call list_candidates for the ids.")


def _save(run: Run, request: Any, response: Any) -> None:
    response.message = str(run.save())


def _reset(run: Run, request: Any, response: Any) -> None:
    run.reset()
