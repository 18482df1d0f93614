"""Names a discovery node's candidates and surfaces, and answers questions about them."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from sal_ros.msg import Annotation, NameArray
from sal_ros.srv import CountObjects, FindObjects
from std_srvs.srv import Trigger

from sal_ros.errors import InputError
from sal_ros.io.messages.decoding import decode_color
from sal_ros.io.node_parameters import RECOGNISER_NAMES, RecogniserParameters
from sal_ros.io.results.parts import summary_of
from sal_ros.nodes.catalogue import Catalogue, Survey
from sal_ros.nodes.output.answers import fill_count
from sal_ros.nodes.output.messages import candidate_message, header_of
from sal_ros.nodes.runtime.managed_node import ManagedNode
from sal_ros.nodes.services import serve
from sal_ros.report.wording import seconds
from sal_ros.semantics.answers import Oracle
from sal_ros.semantics.kinds import count_kinds
from sal_ros.semantics.matching import Matcher
from sal_ros.semantics.name_lists import read_names
from sal_ros.semantics.questions import check_words
from sal_ros.semantics.recogniser import Recogniser

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LONGEST_START = 20.0  # seconds for the discovery node to appear
NOT_ACTIVE = "The node is not active. Activate it first."


class RecogniserNode(ManagedNode[RecogniserParameters]):
    """Suggests labels for a discovery node's map, and answers `~/find` and `~/count`."""

    def __init__(self) -> None:
        super().__init__("recogniser", RecogniserParameters())
        self._discovery = self.parameters.own.discovery.rstrip("/")
        self._topic = f"{self._discovery}/names"  # It is sent whenever the map has changed.
        self._recogniser: Recogniser | None = None
        self._catalogue: Catalogue | None = None
        self._inputs: list[Any] = []
        self._expected_until = time.monotonic() + LONGEST_START
        serve(self, FindObjects, "find", self._find)
        serve(self, CountObjects, "count", self._count)
        serve(self, Trigger, "finish_names", self._finish_names)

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
        """Follow the discovery node's map."""
        assert self._catalogue
        self._catalogue.is_active = True
        self._inputs = [
            self.create_subscription(NameArray, self._topic, self._note_change, LATCHED)
        ]

    def pause(self) -> None:
        """Unsubscribe, and stop embedding views."""
        assert self._catalogue
        self._catalogue.is_active = False
        while self._inputs:
            self.destroy_subscription(self._inputs.pop())

    def finish(self) -> None:
        """Stop the thread that embeds the views."""
        if self._catalogue:
            self._catalogue.close()

    def check(self) -> None:
        """Warn if there is no discovery node, or exit if this node is to end with it."""
        if self.count_publishers(topic := self.resolve_topic_name(self._topic)):
            self._expected_until = 0
        elif self.parameters.own.ends_with_discovery and time.monotonic() > self._expected_until:
            self.is_done = True
        else:
            self.problems.warn(
                f"Nothing publishes {topic}. Start it, or set discovery to its name."
            )

    def figures(self) -> dict[str, Any]:
        """Return how many things have been looked at and still wait, and the pictures embedded."""
        return self._catalogue.figures() if self._catalogue else {"looked_at": 0, "pending": 0}

    def _note_change(self, _: Any) -> None:
        assert self._catalogue
        self._catalogue.is_due = True

    def _ask(self) -> tuple[Survey, Oracle]:
        if not (self.is_active and self._recogniser and self._catalogue):
            raise InputError(NOT_ACTIVE)
        recogniser, survey = self._recogniser, self._catalogue.survey()
        now = survey.inventory.anchor.stamp_ns
        if not (survey.entries or survey.inventory.anchor.frame_id):
            raise InputError(f"{self._discovery} has no map yet. Does that node get frames?")
        matcher = Matcher(survey.entries, lambda: (recogniser, survey.looks), names_unnamed=False)
        return survey, Oracle(survey.entries, survey.surfaces, matcher, lambda e: _age(e, now))

    def _find(self, request: Any, response: Any) -> None:
        question = _question(request)
        survey, oracle = self._ask()
        if not (reply := oracle.answer(question)).is_answered:
            raise InputError(reply.message)
        entries, anchor = {each["id"]: each for each in survey.entries}, survey.inventory.anchor
        found = [entries[id] for id in reply.scores if entries[id]["state"] != "gone"]
        listing = response.candidates
        listing.header, listing.run_id = header_of(anchor), survey.inventory.run_id
        listing.candidates = [
            candidate_message(summary_of(each | {"unscaled_box": None}), anchor) for each in found
        ]
        response.scores = [float(reply.scores[each["id"]]) for each in found]
        response.annotations = [_annotation(e) for e in found if e["label"] or e["held"]]
        _add_gaps(response, reply.message, survey)

    def _finish_names(self, request: Any, response: Any) -> None:
        if not (self.is_active and self._catalogue):
            raise InputError(NOT_ACTIVE)
        if not self._catalogue.finish():
            embedded = self._catalogue.figures()["embedded"]
            raise InputError(f"The names are not ready. Pictures embedded so far: {embedded}.")

    def _count(self, request: Any, response: Any) -> None:
        survey, oracle = self._ask()
        kinds = oracle.count(request.text) if request.text else count_kinds(survey.entries)
        fill_count(response, kinds, survey.entries)
        _add_gaps(response, response.message, survey)


def _age(entry: dict[str, Any], now_ns: int) -> str:
    age = (now_ns - entry["last_seen_ns"]) / 1e9
    return f"{seconds(age)} ago" if age >= 0 else "at an earlier visit"


def _annotation(entry: dict[str, Any]) -> Any:
    label, score = entry["label"] or "", entry["label_score"] or 0.0
    return Annotation(id=entry["id"], label=label, label_score=score, is_held=entry["held"])


def _question(request: Any) -> str | np.ndarray:
    if not request.photo.data:
        check_words(request.text)
        return request.text
    if request.text:
        raise InputError("The request has both a text and a photo. Give one.")
    return decode_color(request.photo)


def _add_gaps(response: Any, message: str, survey: Survey) -> None:
    """Set a response's `pending`, and its message with what the answer may lack."""
    pending, without_views = survey.pending, survey.without_views
    notes = {
        message: message,
        f"Not looked at yet: {pending}.": pending,
        f"Stored without views: {without_views}. Set discovery's output_dir.": without_views,
    }
    response.pending = pending
    response.message = " ".join(text for text, applies in notes.items() if applies)
