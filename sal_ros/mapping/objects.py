"""All that the map holds of its objects: the table, and what fits in none of its rows."""

import copy
from dataclasses import dataclass, field

from sal_ros.mapping.candidate import Candidate, State
from sal_ros.mapping.cloud import Cloud
from sal_ros.mapping.fusion import CloudFusion
from sal_ros.mapping.stacking import Stacking
from sal_ros.mapping.table import GONE, OUT_OF_VIEW, VISIBLE, ObjectTable
from sal_ros.mapping.views import Gallery

_STATES = {VISIBLE: State.VISIBLE, OUT_OF_VIEW: State.OUT_OF_VIEW, GONE: State.GONE}


@dataclass
class Details:
    merged: list[int] = field(default_factory=list)
    gallery: Gallery = field(default_factory=Gallery)
    fusion: CloudFusion = field(default_factory=CloudFusion)
    seen_with: set[int] = field(default_factory=set)  # in one frame, so that they are two for good


class Objects:
    def __init__(self) -> None:
        self.table = ObjectTable()
        self.details: dict[int, Details] = {}

    def add(self, id: int) -> None:
        self.table.add(id)
        self.details[id] = Details()

    def copy(self, id: int, to: int) -> None:
        """What `to` was, and what either was seen with, is not kept."""
        if to in self.table:
            self.remove(to)
        self.table.copy(id, to)
        own = self.details[id]
        self.details[to] = Details([*own.merged], own.gallery.copy(), copy.copy(own.fusion))

    def remove(self, id: int) -> None:
        self.table.remove(id)
        for other in self.details.pop(id).seen_with - {id}:
            self.details[other].seen_with.discard(id)

    def note_together(self, ids: list[int], others: set[int]) -> None:
        for id in ids:
            known = self.details[id].seen_with
            for other in others - known:
                known.add(other)
                self.details[other].seen_with.add(id)

    def were_together(self, id: int, other: int) -> bool:
        return other in self.details[id].seen_with

    def is_candidate(self, id: int) -> bool:
        return id in self.table and bool(self.table.records["is_confirmed"][self.table.row(id)])

    def cloud(self, id: int) -> Cloud | None:
        return self.details[id].fusion.cloud

    def candidates(self, ids: list[int]) -> list[Candidate]:
        records = self.table.records[self.table.rows(ids)]
        histories = records[["state", "first_seen_ns", "last_seen_ns", "sightings"]].tolist()
        everything = self.table.records
        present = self.table.ids(everything["is_confirmed"] & (everything["state"] != GONE))
        stacking = Stacking({id: cloud for id in present if (cloud := self.cloud(id))})
        return [
            Candidate(
                id,
                tuple(sorted(self.details[id].merged)),
                score,
                _STATES[state],
                first_seen_ns,
                last_seen_ns,
                sightings,
                self.details[id].gallery.views,
                self.cloud(id),
                stacking,
            )
            for id, score, (state, first_seen_ns, last_seen_ns, sightings) in zip(
                ids, records["score"].tolist(), histories, strict=True
            )
        ]
