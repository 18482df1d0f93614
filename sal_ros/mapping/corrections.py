"""Applies a `MapCorrection` to the objects, each by the share at its odometer reading."""

import math

import numpy as np

from sal_ros.data.candidate import Before
from sal_ros.geometry.box import transform
from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import GONE, OUT_OF_VIEW

NOTICEABLE = 0.03  # metres of relative motion, between two objects or an object and the camera
# share of a jump, from which an object was seen so lately that it surely moves along
SURE_SHARE = 0.9


def follow_correction(objects: Objects, correction: MapCorrection, camera: int) -> list[int]:
    """Apply a correction of a camera's path. Return the ids of candidates to check for copies."""
    table, records = objects.table, objects.table.records
    is_merge, length = correction.world != correction.target, correction.length
    is_anchored, saw_absence = records["camera"] == camera, records["absence_camera"] == camera
    is_in_world = records["world"] == table.world_code(correction.world)
    rows = np.flatnonzero(is_in_world & (is_merge | is_anchored | saw_absence))
    is_in_part = length > NOTICEABLE and correction.end > -math.inf
    shifted = []
    for row in rows.tolist() if is_merge or length else []:
        record = records[row]
        key, anchor = table.key(row), float(record["odometer"])
        share = correction.share_at(anchor) * (is_merge or is_anchored[row])
        if correction.is_jump and share < SURE_SHARE:
            reach = math.dist(transform(correction.motion, record["center"]), record["center"])
            record["position_uncertainty"] = max(
                record["position_uncertainty"], reach * max(share, 1 - share)
            )
        absence_share = correction.share_at(record["gone_odometer"])
        is_gone = record["state"] == GONE and saw_absence[row]
        if is_gone and abs(share - absence_share) * length > NOTICEABLE:
            # Its absence was observed in the wrong place.
            record["state"], record["time_absent"], record["was_taken"] = OUT_OF_VIEW, 0, False
        if share:
            objects.move(key, correction.motion_at(anchor), correction.target)
            objects.details[key].gallery.correct(correction, anchor)
            if record["is_confirmed"] and (is_merge or is_in_part):
                shifted.append(int(record["id"]))
    if is_merge:  # Objects that have moved on to another world may still have views in this one.
        for key in objects.details.keys() - set(map(table.key, rows.tolist())):
            objects.details[key].gallery.correct(correction, math.inf)
        for details in objects.details.values():
            details.before = details.before and _in_target(details.before, correction)
    records["world"][rows] = table.world_code(correction.target)
    for name, is_own in [("odometer", is_anchored), ("gone_odometer", saw_absence)]:
        records[name][is_own] = np.minimum(records[name][is_own], correction.highest_reading)
    return shifted


def _in_target(before: Before, merge: MapCorrection) -> Before:
    if not (before.box and before.box.frame_id == merge.world.name):
        return before
    return before._replace(box=before.box.transformed(merge.motion, merge.target.name))
