"""Keeps the embeddings of a discovery node's candidates up to date, on a thread of its own."""

import threading
import time
from typing import Any, NamedTuple

import numpy as np
from sal_ros.srv import GetCandidate, SetLabel

from sal_ros.errors import InputError
from sal_ros.io.messages.decoding import decode_color, stamp_ns
from sal_ros.networks.worker import lower_thread_priority
from sal_ros.semantics.recogniser import VIEWS, Recogniser, Views

GROWTH = 3  # times its sightings, after which a candidate may have better views
POLL_PERIOD, IDLE_PERIOD = 0.01, 0.1  # seconds
PATIENCE = 5.0  # seconds for an answer


class Known(NamedTuple):
    """What the catalogue knows of a candidate, from when it last looked at its views."""

    sightings: int
    merged: list[int]
    views: dict[tuple[int, str], np.ndarray]  # embeddings, by the stamp and the camera's frame
    suggestion: str = ""

    @property
    def embeddings(self) -> Views:
        """The embeddings of the candidate's views."""
        return [*self.views.values()]


class Catalogue:
    """Embeds and names the candidates in `listing`, which is to be set to each CandidateArray."""

    def __init__(self, node: Any, discovery: str, recogniser: Recogniser) -> None:
        self.listing: Any = None
        self._known: dict[tuple[str, int], Known] = {}  # by run and id
        self._recogniser, self._problems = recogniser, node.problems
        self._details = node.create_client(GetCandidate, f"{discovery}/get_candidate")
        self._labels = node.create_client(SetLabel, f"{discovery}/suggest_label")
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, name="catalogue")
        self._thread.start()

    def known_of(self, listing: Any) -> dict[int, Known]:
        """Return what is known of the candidates in a listing, by id."""
        found = {each.id: self._known.get((listing.run_id, each.id)) for each in listing.candidates}
        return {id: known for id, known in found.items() if known}

    def close(self) -> None:
        """Stop the thread, and wait for it."""
        self._stop.set()
        self._thread.join()

    def _work(self) -> None:
        lower_thread_priority()  # Only this thread gives way, so a question is answered at once.
        while not self._stop.wait(IDLE_PERIOD):
            if listing := self.listing:
                with self._problems.caught():
                    self._catch_up(listing)

    def _catch_up(self, listing: Any) -> None:
        known = self.known_of(listing)
        self._known = {(listing.run_id, id): each for id, each in known.items()}
        new = [each for each in listing.candidates if each.id not in known]
        for candidate in new or filter(lambda c: _has_grown(c, known[c.id]), listing.candidates):
            if self._stop.is_set() or not self.listing or self.listing.run_id != listing.run_id:
                return
            self._look_at(listing.run_id, candidate, known.get(candidate.id))

    def _look_at(self, run_id: str, candidate: Any, before: Known | None) -> None:
        answer = self._call(self._details, id=candidate.id)
        if not (answer.success and answer.run_id == run_id):
            return  # It has been withdrawn since.
        seen, views = before.views if before else {}, {}
        for view in answer.views[:VIEWS]:
            key = stamp_ns(view), view.header.frame_id
            views[key] = seen[key] if key in seen else self._embed(view)
        known = Known(candidate.sightings, [*candidate.merged], views or seen)
        if known.views:
            text, score, _ = self._recogniser.name(known.embeddings) or ("", 0.0, True)
            if self._call(self._labels, id=candidate.id, label=text, score=score).success:
                known = known._replace(suggestion=text)
        self._known[run_id, candidate.id] = known

    def _embed(self, view: Any) -> np.ndarray:
        return self._recogniser.embed(decode_color(view.image)).astype(np.float16)

    def _call(self, client: Any, **fields: Any) -> Any:
        deadline = time.monotonic() + PATIENCE
        answer = client.call_async(client.srv_type.Request(**fields))
        while not answer.done():
            if self._stop.wait(POLL_PERIOD) or time.monotonic() > deadline:
                client.remove_pending_request(answer)
                if self._stop.is_set():
                    return client.srv_type.Response()
                raise InputError(f"{client.srv_name} does not answer. Is that node running?")
        return answer.result()


def _has_grown(candidate: Any, known: Known) -> bool:
    return candidate.sightings >= GROWTH * known.sightings or [*candidate.merged] != known.merged
