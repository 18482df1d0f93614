"""Sums up a round of a patrol."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sal_ros.data.candidate import Candidate, Change, State


class Round(NamedTuple):
    """What a round has found. Each list has the candidates in the order of their ids."""

    changes: list[Candidate]  # They were added, have moved or are gone, as their `change` says.
    first_seen: list[Candidate]  # They are new in the list, but may have been there before.
    unchecked: list[Candidate]  # No frame of the round has shown them, or shown them gone.
    is_lost: bool  # The camera never found its place in the earlier map, so no change is claimed.

    @classmethod
    def of(cls, candidates: Sequence[Candidate], is_lost: bool) -> "Round":
        """Sum up the candidates at the end of a round."""
        ordered = sorted(candidates, key=lambda each: each.id)
        kinds = () if is_lost else (Change.ADDED, Change.MOVED, Change.GONE)
        return cls(
            [each for each in ordered if each.change in kinds],
            [each for each in ordered if each.change is Change.FIRST_SEEN],
            [each for each in ordered if not each.is_checked and each.state is not State.GONE],
            is_lost,
        )

    def __str__(self) -> str:
        if self.is_lost:
            return "The camera never found its place in the earlier map, so no change is claimed."
        counts = Counter(each.change for each in self.changes)
        return (
            f"{counts[Change.ADDED]} added, {counts[Change.MOVED]} moved, {counts[Change.GONE]} "
            f"gone, {len(self.first_seen)} first seen, {len(self.unchecked)} not checked."
        )
