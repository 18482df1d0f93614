"""Keeps the embeddings of a discovery node's candidates up to date, on a thread of its own."""

import threading
import time
from typing import Any, NamedTuple

import numpy as np
from sal_ros.msg import Annotation, AnnotationArray, Candidate, Stacking
from sal_ros.srv import GetCandidate, SetLabel

from sal_ros.errors import InputError
from sal_ros.io.messages.decoding import decode_color, stamp_ns
from sal_ros.mapping.labels import Label
from sal_ros.networks.worker import lower_thread_priority
from sal_ros.semantics.looks import VIEWS, Look, color_of, cut_out, upright
from sal_ros.semantics.recogniser import Recogniser, has_given_label

GROWTH = 3  # times its sightings, after which a candidate may have better views
POLL_PERIOD, IDLE_PERIOD = 0.01, 0.1  # seconds
PATIENCE = 5.0  # seconds for an answer
_UNLABELLED = {"label": None, "suggested_label": None}


class Known(NamedTuple):
    """What the catalogue knows of a candidate, from when it last looked at its views."""

    sightings: int
    merged: list[int]
    views: dict[tuple[int, str, bool], np.ndarray]  # embeddings, by stamp, frame and if cut out
    look: Look | None
    # Annotations do not say whose a label is, so these are the ones known to be suggestions.
    suggestions: frozenset[str] = frozenset()
    latest: str = ""  # the suggestion that was last sent


_UNKNOWN = Known(0, [], {}, None)


class Catalogue:
    """Embeds and names the candidates in `listing`, which is to be set to each CandidateArray.

    `annotations` and `stacking` are to be set to each message of their kind.
    """

    def __init__(self, node: Any, discovery: str, recogniser: Recogniser) -> None:
        self.listing: Any = None
        self.annotations, self.stacking = AnnotationArray(), Stacking()
        self._heeded: object = None  # the run and the annotations that were last looked through
        self._taught: dict[int, str] = {}  # the users' labels that the suggestions have followed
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

    def entries_of(self, listing: Any) -> list[dict[str, Any]]:
        """Return a listing's candidates in the form of `candidates.json`, as far as it is known."""
        known, notes, stacking = self.known_of(listing), self.annotations, self.stacking
        notes = {each.id: each for each in notes.annotations if notes.run_id == listing.run_id}
        pairs = zip(stacking.ids, stacking.rests_on, strict=True)
        lower = dict(pairs) if stacking.run_id == listing.run_id else {}
        entries = []
        for each in listing.candidates:
            note = notes.get(each.id, Annotation())
            ours = known.get(each.id, _UNKNOWN)
            is_ours, is_refused = note.label in ours.suggestions, ours.look and not ours.suggestions
            entries.append(
                {
                    "id": each.id,
                    "score": each.score,
                    "state": "gone" if each.state == Candidate.GONE else "out_of_view",
                    "last_seen_ns": each.last_seen.sec * 10**9 + each.last_seen.nanosec,
                    "sightings": each.sightings,
                    "box": _box_entry(each.box, listing.header.frame_id),
                    "rests_on": lower.get(each.id),
                    "held": note.is_held,
                    "label": note.label or None,
                    "label_score": note.label_score,
                    "suggested_label": (note.label or None) if is_ours else None,
                    "label_cleared": bool(is_refused and not note.label),
                    "views": [],
                }
            )
        return entries

    def looks_of(self, listing: Any) -> dict[int, Look]:
        """Return by id the looks of those candidates in a listing that have any."""
        return {id: each.look for id, each in self.known_of(listing).items() if each.look}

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
            self._look_at(listing, candidate, known.get(candidate.id))
        # A user's new label may be the name of similar things too.
        if (labelled := (listing.run_id, self.annotations)) != self._heeded:
            self._heeded, entries = labelled, self.entries_of(listing)
            given = {each["id"]: each["label"] for each in entries if has_given_label(each)}
            if given != self._taught:
                self._taught = given
                self._rename(listing, entries)

    def _look_at(self, listing: Any, candidate: Any, before: Known | None) -> None:
        answer = self._call(self._details, id=candidate.id)
        if not (answer.success and answer.run_id == listing.run_id):
            return  # It has been withdrawn since.
        known = before or _UNKNOWN
        known = known._replace(sightings=candidate.sightings, merged=[*candidate.merged])
        if views := answer.views[:VIEWS]:
            wanted = [*((each, False) for each in views), (views[0], True)]
            keys = [(stamp_ns(view), view.header.frame_id, is_cut) for view, is_cut in wanted]
            rows = [
                known.views[key] if key in known.views else self._embed(*each)
                for key, each in zip(keys, wanted, strict=True)
            ]
            color = color_of(decode_color(views[0].image), _mask(views[0]))
            look = Look.of(rows[:-1], [each.quality for each in views], rows[-1], color)
            known = known._replace(views=dict(zip(keys, rows, strict=True)), look=look)
            entries = {each["id"]: each for each in self.entries_of(listing)}
            # The discovery node refuses the suggestion if the present label is a user's.
            own = entries.pop(candidate.id)
            asked = [*filter(has_given_label, entries.values()), own | _UNLABELLED]
            looks = self.looks_of(listing) | {candidate.id: look}
            name = self._recogniser.suggest(asked, looks)[candidate.id]
            known = self._suggest(candidate.id, name, known, own["label"] or "")
        self._known[listing.run_id, candidate.id] = known

    def _rename(self, listing: Any, entries: list[dict[str, Any]]) -> None:
        for id, name in self._recogniser.suggest(entries, self.looks_of(listing)).items():
            known = self._known[key := (listing.run_id, id)]
            if (name.text if name else "") != known.latest and not self._stop.is_set():
                self._known[key] = self._suggest(id, name, known, known.latest)

    def _suggest(self, id: int, name: Label | None, known: Known, replaced: str) -> Known:
        text, score, _ = name or ("", 0.0, True)
        if not self._call(self._labels, id=id, label=text, score=score).success:
            return known._replace(suggestions=frozenset(), latest=text)
        return known._replace(suggestions=known.suggestions | {text, replaced}, latest=text)

    def _embed(self, view: Any, is_cut_out: bool) -> np.ndarray:
        rgb, box = decode_color(view.image), _box_entry(view.box, view.header.frame_id)
        if is_cut_out:
            rgb = cut_out(rgb, _mask(view))
        return self._recogniser.embed(upright(rgb, box["orientation"] if box else None))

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


def _mask(view: Any) -> np.ndarray:
    return decode_color(view.mask)[..., 0]


def _box_entry(box: Any, frame_id: str) -> dict[str, Any] | None:
    if not box.valid:
        return None
    place, turn, size = box.center.position, box.center.orientation, box.size
    return {
        "frame_id": frame_id,
        "center": [place.x, place.y, place.z],
        "orientation": [turn.x, turn.y, turn.z, turn.w],
        "size": [size.x, size.y, size.z],
    }


def _has_grown(candidate: Any, known: Known) -> bool:
    return candidate.sightings >= GROWTH * known.sightings or [*candidate.merged] != known.merged
