"""Finds pairs of tracks that keep claiming one detection, and so may follow one object."""

from collections import Counter
from typing import NamedTuple

import numpy as np


class DuplicateRules(NamedTuple):
    """Thresholds for deciding that two tracks follow one object."""

    claim_affinity: float = 0.45  # from which a track without a detection claims another's
    votes: int = 3  # frames with such a claim
    # These bound the memory; the oldest entries go first.
    most_partners: int = 32
    most_tracks: int = 4096


DUPLICATES = DuplicateRules()


class DuplicateFinder:
    """Counts how often an unmatched track also fits another track's detection."""

    def __init__(self) -> None:
        self._votes: dict[int, Counter[int]] = {}  # by the younger id, and then the older

    def find(
        self, known_ids: list[int], seen_ids: list[int], affinity: np.ndarray
    ) -> list[tuple[int, int]]:
        """Return the pairs (unmatched id, matched id) that have claimed one detection too often.

        `affinity` is known objects x detections, and `seen_ids` has each detection's track.
        """
        self._forget_oldest(seen_ids)
        # Each loser can go to one winner only, or a frame would have an id twice.
        winners: dict[int, int] = {}
        for row, column in np.argwhere(affinity > DUPLICATES.claim_affinity).tolist():
            loser, winner = known_ids[row], seen_ids[column]
            if loser in seen_ids:
                continue
            older, younger = sorted([loser, winner])
            votes = self._votes[younger] = self._votes.pop(younger, Counter())
            votes[older] += 1
            if votes[older] >= DUPLICATES.votes:
                winners.setdefault(loser, winner)
        return list(winners.items())

    def _forget_oldest(self, seen_ids: list[int]) -> None:
        for id in seen_ids:
            if (votes := self._votes.get(id)) and len(votes) > DUPLICATES.most_partners:
                del votes[next(iter(votes))]
        while len(self._votes) > DUPLICATES.most_tracks:
            del self._votes[next(iter(self._votes))]
