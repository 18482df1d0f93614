"""Applies a `MapCorrection` to the objects, each of which moves with the keyframe it hangs on."""

import numpy as np

from sal_ros.data.keyframe import NO_KEYFRAME
from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.mapping.details import Move
from sal_ros.mapping.identity.comparison import COMPARISON
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import FREE_ROW, GONE, OUT_OF_VIEW
from sal_ros.mapping.world_codes import NOWHERE


def follow_correction(objects: Objects, correction: MapCorrection) -> list[int]:
    """Move the objects, and return the ids of candidates that may now coincide with a copy."""
    table, records = objects.table, objects.table.records
    if not correction.motions:
        return []
    objects.surfaces.move(correction.motions, correction.world, correction.target)
    is_here = records["world"] == table.world_code(correction.world)
    is_moved = np.isin(records["keyframe"], [*correction.motions])
    # An object that has gone on to another world may still have views in a merged one.
    is_moved = (is_moved & (is_here | (records["world"] == NOWHERE))) | correction.is_merge
    rows = np.flatnonzero(is_moved & (records["kind"] != FREE_ROW))
    motions = _motions(correction, records["keyframe"][rows])
    for row, motion in zip(rows.tolist(), motions, strict=True):
        objects.details.move(table.key(row), Move(motion, correction.world, correction.target))

    gone = np.flatnonzero(is_here & (records["state"] == GONE) & (records["absence_keyframe"] > 0))
    places = (
        _moved(_motions(correction, records[name][gone]), records["center"][gone])
        for name in ("keyframe", "absence_keyframe")
    )
    # The absence of these was observed in the wrong place.
    wrong = gone[np.linalg.norm(np.subtract(*places), axis=1) > COMPARISON.box_error]
    records["state"][wrong], records["time_absent"][wrong] = OUT_OF_VIEW, 0
    records["was_taken"][wrong], records["presence"][wrong] = False, 0

    rows, motions = rows[is_here[rows]], motions[is_here[rows]]
    before = records["center"][rows]
    for name in ("center", "viewpoint"):
        records[name][rows] = _moved(motions, records[name][rows])
    scales = np.linalg.norm(motions[:, :3, 0], axis=1)
    headings = np.einsum("nij,nj->ni", motions[:, :3, :3], records["heading"][rows])
    records["heading"][rows] = headings / scales[:, None]
    for name in ("radius", "mean_radius", "distance_sum"):
        records[name][rows] *= scales
    turned = table.samples[rows] @ motions[:, :3, :3].transpose(0, 2, 1)
    table.samples[rows] = turned + motions[:, None, :3, 3]
    records["world"][rows] = table.world_code(correction.target)
    is_shifted = np.linalg.norm(records["center"][rows] - before, axis=1) > COMPARISON.box_error
    is_shifted |= correction.world != correction.target
    # Of an earlier visit's object and its copy, it is enough to check the copy.
    is_shifted &= records["is_confirmed"][rows] & records["is_seen_in_this_visit"][rows]
    return table.ids(rows[is_shifted])


def rehang(objects: Objects, successors: dict[int, int]) -> None:
    """Hang the objects of keyframes that were dropped on those keyframes' successors."""
    objects.surfaces.rehang(successors)
    for name in ("keyframe", "absence_keyframe"):
        column = objects.table.records[name]
        rows = np.flatnonzero(np.isin(column, [*successors]))
        column[rows] = [successors[id] for id in column[rows].tolist()]


def _motions(correction: MapCorrection, keyframes: np.ndarray) -> np.ndarray:
    rest = correction.motions[NO_KEYFRAME] if correction.is_merge else np.eye(4)
    return np.reshape([correction.motions.get(id, rest) for id in keyframes.tolist()], (-1, 4, 4))


def _moved(motions: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.einsum("nij,nj->ni", motions[:, :3, :3], points) + motions[:, :3, 3]
