"""Says which entries a person should check, and which others each might be the same as."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.candidate import SURE_SCORE
from sal_ros.geometry.box import Box
from sal_ros.io.results.listing import Entry
from sal_ros.report.floor_plan import place_of


class DoubtRules(NamedTuple):
    """The limits below which an entry is doubtful."""

    sure_score: float = SURE_SCORE  # of a candidate, and of a suggested name
    like_size: float = 0.6  # The diagonals of two boxes of one thing have at least this ratio.


DOUBTS = DoubtRules()
MOST_NEIGHBOURS = 4


class Check(NamedTuple):
    """What the page offers to a person who checks an entry."""

    doubts: list[str]  # whole sentences
    twin: int | None  # the id of an entry that may be the same thing
    neighbours: list[int]  # the nearest first


def checks_of(entries: list[Entry]) -> dict[int, Check]:
    """Return each entry's check by id. What a person has named, or what is gone, has no doubts."""
    placed = [(e, box) for e in entries if e["state"] != "gone" and (box := place_of(e))]
    centers = np.reshape([box.center for _, box in placed], (-1, 3))
    frames = np.array([box.frame_id for _, box in placed], str)
    checks = {}
    for entry in entries:
        near = []
        if box := place_of(entry):
            order = np.argsort(np.linalg.norm(centers - box.center, axis=1))
            rows = order[frames[order] == box.frame_id][: MOST_NEIGHBOURS + 1]
            near = [placed[row] for row in rows if placed[row][0] is not entry][:MOST_NEIGHBOURS]
        twins = (other["id"] for other, its in near if box and _may_be_one(entry, box, other, its))
        twin = next(twins, None)
        is_given = entry["label"] and entry["label"] != entry["suggested_label"]
        is_settled = is_given or entry["state"] == "gone"
        checks[entry["id"]] = Check(
            [] if is_settled else _doubts(entry),
            None if is_settled else twin,
            [other["id"] for other, _ in near],
        )
    return checks


def _doubts(entry: Entry) -> list[str]:
    doubts = []
    if not (entry["label"] or entry.get("label_cleared")):
        doubts.append("It has no name.")
    elif entry["label"] and (entry["label_score"] or 0) < DOUBTS.sure_score:
        doubts.append("Its name is a guess.")
    if entry["score"] < DOUBTS.sure_score:
        doubts.append("It may be a part of something, or no object.")
    return doubts


def _may_be_one(entry: Entry, box: Box, other: Entry, its: Box) -> bool:
    """Return whether two measured boxes of like size share a space, and are not stacked."""
    if any(each["triangulated"] or not each["box"] for each in (entry, other)):
        return False
    if entry["rests_on"] == other["id"] or other["rests_on"] == entry["id"]:
        return False
    small, large = sorted([box, its], key=lambda each: np.linalg.norm(each.size))
    is_alike = np.linalg.norm(small.size) >= DOUBTS.like_size * np.linalg.norm(large.size)
    return bool(is_alike) and large.distance_to(small.center) == 0
