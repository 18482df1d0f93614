"""Names a discovery node's candidates, and answers where a thing is."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from sal_ros.msg import AnnotationArray, Candidate, CandidateArray, Stacking
from sal_ros.srv import FindObjects

from sal_ros.errors import InputError
from sal_ros.io.messages.decoding import decode_color, stamp_ns
from sal_ros.io.node_parameters import RECOGNISER_NAMES, RecogniserParameters
from sal_ros.io.results.where import set_where
from sal_ros.nodes.catalogue import Catalogue
from sal_ros.nodes.runtime.managed_node import ManagedNode
from sal_ros.nodes.services import serve
from sal_ros.report.wording import seconds
from sal_ros.semantics.answers import Oracle
from sal_ros.semantics.matching import Matcher
from sal_ros.semantics.name_lists import read_names
from sal_ros.semantics.questions import check_words
from sal_ros.semantics.recogniser import Recogniser

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LONGEST_START = 20.0  # seconds; a short replay may be over before the model has loaded


class RecogniserNode(ManagedNode[RecogniserParameters]):
    """Suggests labels for a discovery node's candidates, and answers `~/find`."""

    def __init__(self) -> None:
        super().__init__("recogniser", RecogniserParameters())
        self._discovery = self.parameters.own.discovery.rstrip("/")
        self._topic = f"{self._discovery}/candidates"
        self._recogniser: Recogniser | None = None
        self._catalogue: Catalogue | None = None
        self._inputs: list[Any] = []
        self._expected_until = time.monotonic() + LONGEST_START
        serve(self, FindObjects, "find", self._find)

    def has_use_for(self, name: str) -> bool:
        """Return whether the node declares this parameter."""
        return name in RECOGNISER_NAMES

    def prepare(self) -> None:
        """Load the vocabulary and the vision-language model."""
        if not self._recogniser:
            file = self.parameters.own.vocabulary
            names = read_names(Path(file).expanduser()) if file else []
            recogniser = Recogniser(self.parameters.config.updated({"threads": 1}), names)
            recogniser.check_model()
            self._recogniser = recogniser
            self._catalogue = Catalogue(self, self._discovery, recogniser)

    def resume(self) -> None:
        """Subscribe to the discovery node's candidates, annotations and stacking."""
        annotations, stacking = f"{self._discovery}/annotations", f"{self._discovery}/stacking"
        self._inputs = [
            self.create_subscription(CandidateArray, self._topic, self._take_listing, LATCHED),
            self.create_subscription(AnnotationArray, annotations, self._take_labels, LATCHED),
            self.create_subscription(Stacking, stacking, self._take_stacking, 1),
        ]

    def pause(self) -> None:
        """Unsubscribe, and stop embedding the candidates' views."""
        while self._inputs:
            self.destroy_subscription(self._inputs.pop())
        self._take_listing(None)

    def finish(self) -> None:
        """Stop the thread that embeds the views."""
        if self._catalogue:
            self._catalogue.close()

    def check(self) -> None:
        """Warn if nothing publishes candidates, or exit if the node is to end with discovery."""
        if self.count_publishers(topic := self.resolve_topic_name(self._topic)):
            self._expected_until = 0
        elif self.parameters.own.ends_with_discovery and time.monotonic() > self._expected_until:
            self.is_done = True
        else:
            self.problems.warn(
                f"Nothing publishes {topic}. Start it, or set discovery to its name."
            )

    def figures(self) -> dict[str, Any]:
        """Return how many candidates have been embedded, and how many still wait."""
        if not (self._catalogue and (listing := self._catalogue.listing)):
            return {"looked_at": 0, "pending": 0}
        count = len(self._catalogue.known_of(listing))
        return {"looked_at": count, "pending": len(listing.candidates) - count}

    def _take_listing(self, message: Any) -> None:
        assert self._catalogue
        self._catalogue.listing = message

    def _take_labels(self, message: Any) -> None:
        assert self._catalogue
        self._catalogue.annotations = message

    def _take_stacking(self, message: Any) -> None:
        assert self._catalogue
        self._catalogue.stacking = message

    def _find(self, request: Any, response: Any) -> None:
        if not (self.is_active and self._recogniser and self._catalogue):
            raise InputError("The node is not active. Activate it first.")
        recogniser, catalogue = self._recogniser, self._catalogue
        question, listing, notes = _question(request), catalogue.listing, catalogue.annotations
        if not listing:
            raise InputError(f"Nothing has come on {self._topic} yet. Does that node get frames?")
        known, entries = catalogue.known_of(listing), catalogue.entries_of(listing)
        if any(each["state"] == "gone" for each in entries):
            set_where(entries, [])
        matcher = Matcher(entries, lambda: (recogniser, catalogue.looks_of(listing)), False)
        reply = Oracle(entries, [], matcher, lambda each: _age(each, listing)).answer(question)
        if not reply.is_answered:
            raise InputError(reply.message)
        present = {each.id: each for each in listing.candidates if each.state != Candidate.GONE}
        scores = {id: float(score) for id, score in reply.scores.items() if id in present}
        response.candidates = CandidateArray(
            header=listing.header, run_id=listing.run_id, candidates=[*map(present.get, scores)]
        )
        response.scores = [*scores.values()]
        annotations = notes.annotations if notes.run_id == listing.run_id else []
        response.annotations = [each for each in annotations if each.id in scores]
        response.pending = len(present.keys() - known)
        without_views = sum(not known[id].views for id in present.keys() & known)
        response.message = f"{reply.message} {_gaps(response.pending, without_views)}".strip()


def _age(entry: dict[str, Any], listing: Any) -> str:
    age = (stamp_ns(listing) - entry["last_seen_ns"]) / 1e9
    return f"{seconds(age)} ago" if age >= 0 else "at an earlier visit"


def _question(request: Any) -> str | np.ndarray:
    if not request.photo.data:
        check_words(request.text)
        return request.text
    if request.text:
        raise InputError("The request has both a text and a photo. Give one.")
    return decode_color(request.photo)


def _gaps(pending: int, without_views: int) -> str:
    gaps = {
        f"Not looked at yet: {pending}.": pending,
        f"Stored without views: {without_views}. Set discovery's output_dir.": without_views,
    }
    return " ".join(text for text, count in gaps.items() if count)
