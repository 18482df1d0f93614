"""Bounds the map's memory: forgets tentative objects, and stores the longest unseen candidates."""

from typing import NamedTuple

from sal_ros.config import TrackingConfig
from sal_ros.data.candidate import Candidate
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import GONE, OBJECT_ROW
from sal_ros.mapping.world_codes import NOWHERE


class MemoryRules(NamedTuple):
    """Limits on the tentative objects that outlive their tracks, to gain more evidence later."""

    fewest_sightings: int = 2
    most: int = 150


MEMORY = MemoryRules()


def forget_tentative(objects: Objects, tracked: set[int]) -> None:
    """Delete the untracked tentative objects that can gain no more evidence, or are too many."""
    table, records = objects.table, objects.table.records
    is_tentative = ~records["is_confirmed"] & (records["kind"] == OBJECT_ROW)
    is_kept = (records["world"] != NOWHERE) & (records["state"] != GONE)
    is_kept &= is_tentative & (records["sightings"] >= MEMORY.fewest_sightings)
    for id in table.ids(is_tentative & ~is_kept) + table.longest_unseen(is_kept, MEMORY.most):
        if id not in tracked:
            objects.remove(id)


def retire(
    objects: Objects, tracked: set[int], limits: TrackingConfig, keeps_views: bool
) -> list[Candidate]:
    """Store the longest unseen candidates beyond the limit, and return them as they were."""
    table = objects.table
    is_confirmed, is_stored = table.records["is_confirmed"], table.records["is_stored"]
    surplus = table.longest_unseen(is_confirmed & ~is_stored, limits.max_candidates)
    retired = objects.candidates([id for id in surplus if id not in tracked]) if surplus else []
    for candidate in retired:
        objects.store(candidate.id, limits.max_views * keeps_views)
    for id in table.longest_unseen(is_confirmed & is_stored, limits.max_stored):
        objects.remove(id)
    return retired
