"""Lists a running map as `candidates.json` would, so that one logic answers questions on both."""

import json
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

from sal_ros.data.candidate import Candidate, last_sighting, revision_of
from sal_ros.data.surface import Surface
from sal_ros.io.results.entries import own_fields, view_entry
from sal_ros.io.results.map_surfaces import surface_entry

Entry = dict[str, Any]
_OF_VIEW = ("frame", "stamp_ns", "quality", "roi")


class _Known(NamedTuple):
    entry: Entry
    version: int  # at which the entry last changed
    revision: object  # what a stored candidate's entry was made from


class LiveListing:
    """The entries of a running map, with only the fields that naming and questions need.

    `saved_entry` returns the JSON that a result folder has of a candidate, or None. A stored
    candidate's views are only there, and its support was found before its cloud was thinned.

    Attributes:
        surfaces: The surfaces' entries.
        version: The number of updates so far.
    """

    def __init__(self, saved_entry: Callable[[int], str | None] = lambda _: None) -> None:
        self.surfaces: list[Entry] = []
        self.version = 0
        self._saved_entry = saved_entry
        self._known: dict[int, _Known] = {}

    def entries(self, since: int = 0) -> list[Entry]:
        """Return the candidates' entries that have changed after that version, best first."""
        return [each.entry for each in self._known.values() if each.version > since]

    def update(self, candidates: Sequence[Candidate], surfaces: Sequence[Surface]) -> None:
        """Follow the map. A stored candidate that has not changed takes next to no time."""
        self.version += 1
        self.surfaces = [*map(surface_entry, surfaces)]
        ids, surface_ids = {None, *(c.id for c in candidates)}, {None, *(s.id for s in surfaces)}
        before, self._known = self._known, {}
        for candidate in candidates:
            known, saved, revision = before.get(candidate.id), None, None
            if not candidate.views:
                saved = self._saved_entry(candidate.id)
                revision = revision_of(candidate), saved
            is_same = known and revision and known.revision == revision
            if not (known and is_same and _has_support(known.entry, ids, surface_ids)):
                entry = _entry(candidate, json.loads(saved) if saved else {}, ids, surface_ids)
                version = known.version if known and known.entry == entry else self.version
                known = _Known(entry, version, revision)
            self._known[candidate.id] = known


def _entry(
    candidate: Candidate, saved: Entry, ids: Container[int | None], surfaces: Container[int | None]
) -> Entry:
    is_kept = saved and _has_support(saved, ids, surfaces) and not candidate.marks.part_of
    views = saved.get("views") or [view_entry(each, "") for each in candidate.views]
    sighting = last_sighting(candidate)
    return own_fields(candidate) | {
        "rests_on": saved.get("rests_on") if is_kept else candidate.rests_on,
        "surface": saved.get("surface") if is_kept else candidate.surface,
        "last_seen": sighting and {"beside": sighting.beside},
        "handling": [
            {"kind": each.kind, "reason": each.reason, "stamp_ns": each.stamp_ns}
            for each in candidate.history
            if each.is_by_hand
        ],
        "views": [{name: each[name] for name in _OF_VIEW} for each in views],
    }


def _has_support(entry: Entry, ids: Container[int | None], surfaces: Container[int | None]) -> bool:
    """Return whether what an entry rests on, if anything, is still listed."""
    return entry.get("rests_on") in ids and entry.get("surface") in surfaces
