"""Embeds and names the things in a discovery node's map, on a thread of its own."""

import contextlib
import threading
import time
from typing import Any, NamedTuple

from sal_ros.data.look import Look, Subject
from sal_ros.io.results.annotations import label_fields
from sal_ros.networks.worker import lower_thread_priority
from sal_ros.nodes.remote_map import Entry, Inventory, RemoteMap, StoppedError
from sal_ros.semantics.live_names import LiveNames, Named, candidate_looks, wants_look
from sal_ros.semantics.looks import embed_views
from sal_ros.semantics.recogniser import Recogniser
from sal_ros.semantics.surface_names import area_of

IDLE_PERIOD = 0.1  # seconds
# Seconds between two inventories, and more for each candidate, since discovery pays for them.
PERIOD, PERIOD_PER_CANDIDATE = 1.5, 0.001
SCORE_STEP = 0.01  # by which a name's score must change to be sent again


class Survey(NamedTuple):
    """What a question is answered from. A thing has its name even if that is not yet sent."""

    inventory: Inventory
    entries: list[Entry]
    surfaces: list[Entry]
    looks: dict[int, Look]
    pending: int  # the candidates and surfaces that have not been looked at
    without_views: int


class Catalogue:
    """Follows a discovery node's map while `is_active`. Set `is_due` whenever that has changed."""

    def __init__(self, node: Any, discovery: str, recogniser: Recogniser) -> None:
        self.is_active = self.is_due = False
        self._is_finishing = self._has_finished = False
        self._recogniser, self._problems = recogniser, node.problems
        self._map, self._names = RemoteMap(node, discovery, recogniser.model), LiveNames(recogniser)
        self._sent: dict[Subject, Named] = {}
        self._tried: dict[Subject, object] = {}  # the views of which some could not be had
        self._thread = threading.Thread(target=self._work, name="catalogue")
        self._thread.start()

    def survey(self) -> Survey:
        """Return the map as it is now."""
        inventory = self._map.fetch()
        entries, looks = self._entries(inventory), inventory.looks
        present = [s for s, entry in entries.items() if entry.get("state") not in (None, "gone")]
        for subject, (name, _) in self._names.names(entries, looks, only_unnamed=True).items():
            if name and not entries[subject]["label"]:
                entries[subject] = entries[subject] | label_fields(name)
        return Survey(
            inventory,
            [entry for subject, entry in entries.items() if not subject.is_surface],
            [entry for subject, entry in entries.items() if subject.is_surface],
            candidate_looks({each: look for each, look in looks.items() if each in entries}),
            _pending(entries, looks),
            sum(each in looks and not looks[each].crops for each in present),
        )

    def figures(self) -> dict[str, int]:
        """Return how many candidates have been looked at, how many things wait, and the work."""
        inventory = self._map.latest
        entries, looks = self._entries(inventory), inventory.looks
        return {
            "looked_at": sum(each in looks and not each.is_surface for each in entries),
            "pending": _pending(entries, looks),
            "embedded": self._recogniser.pictures_embedded,
        }

    def finish(self) -> bool:
        """Stop waiting for better views, and return whether all is named from the present ones."""
        self._is_finishing = True
        return self._has_finished

    def close(self) -> None:
        """Stop the thread, and wait for it."""
        self._map.stop.set()
        self._thread.join()

    def _entries(self, inventory: Inventory) -> dict[Subject, Entry]:
        return self._names.by_subject([*inventory.entries.values()], inventory.surfaces)

    def _work(self) -> None:
        lower_thread_priority()  # Only this thread gives way, so a question is answered at once.
        rest_until = 0.0
        while not self._map.stop.wait(IDLE_PERIOD):
            is_last = self._is_finishing
            is_due = self.is_due or (is_last and not self._has_finished)
            if self.is_active and is_due and time.monotonic() > rest_until:
                period = PERIOD + PERIOD_PER_CANDIDATE * len(self._map.latest.entries)
                self.is_due, is_done, rest_until = False, False, time.monotonic() + period
                with self._problems.caught(), contextlib.suppress(StoppedError):
                    is_done = self._catch_up(rest_until, is_last)
                self.is_due |= not is_done
                self._has_finished = is_last and is_done

    def _catch_up(self, deadline: float, is_last: bool) -> bool:
        """Look at what is new, then at what has better views. Return whether all is done."""
        inventory = self._map.fetch()
        entries, looks = self._entries(inventory), inventory.looks
        if is_last:  # A visible candidate's views are as good as they will get.
            visible = [s for s, entry in entries.items() if entry.get("state") == "visible"]
            entries |= {each: entries[each] | {"state": "out_of_view"} for each in visible}
        self._send_names(entries)
        wanted = {s: e.get("views") for s, e in entries.items() if wants_look(s, e, looks.get(s))}
        self._tried = {s: views for s, views in self._tried.items() if s in looks and s in wanted}
        due = [s for s, views in wanted.items() if s.is_surface or self._tried.get(s) != views]
        for count, subject in enumerate(sorted(due, key=looks.__contains__)):
            if count and (time.monotonic() > deadline or not self.is_active):
                self._send_names(entries)
                return False
            views, before = self._map.views_of(subject), looks.get(subject)
            self._tried[subject] = wanted[subject]
            # A look outlasts its views, which a stored candidate loses if nothing is saved.
            if views or (views == [] and (subject.is_surface or not before)):
                entry = entries[subject]
                extent = area_of(entry) if subject.is_surface else entry["sightings"]
                look = embed_views(self._recogniser.embed, views, extent, before)
                self._map.keep(inventory.run_id, subject, look)
        if due:
            self._send_names(entries)
        return True

    def _send_names(self, entries: dict[Subject, Entry]) -> None:
        """Send each new judgement once, so that another recogniser's suggestion can stand."""
        named = self._names.names(entries, self._map.latest.looks, only_unnamed=False)
        self._sent = {s: sent for s, sent in self._sent.items() if named.get(s) == sent}
        for subject, judged in named.items():
            if subject not in self._sent and self.is_active:
                entry, (text, score, _) = entries[subject], judged.name or (None, 0.0, True)
                is_other_score = abs(score - (entry["label_score"] or 0)) > SCORE_STEP
                if text != entry["label"] or is_other_score:
                    self._map.suggest(subject, judged.name)
                    entries[subject] = entry | label_fields(judged.name)
                self._sent[subject] = judged


def _pending(entries: dict[Subject, Entry], looks: dict[Subject, Look]) -> int:
    return sum(s not in looks and wants_look(s, entry, None) for s, entry in entries.items())
