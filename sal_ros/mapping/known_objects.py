"""Selects the objects that a camera may see next, and hands them to its tracker."""

import numpy as np

from sal_ros.config import TrackingConfig
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import KnownObjects, Places
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import has_measured_place


def known_objects(
    objects: Objects, tracked_ids: list[int], located: LocatedFrame, config: TrackingConfig
) -> KnownObjects:
    """Return the objects that a camera tracks, followed by the others in its frustum."""
    table, bit = objects.table, 1 << located.camera_number
    pose = located.pose if located.has_camera else None
    ids = [id for id in tracked_ids if id in table]
    if pose:
        in_view = table.in_view(pose, located.camera, located.grid.measured.shape)
        ids = list(dict.fromkeys(ids + table.ids(in_view)))
    rows = table.rows(ids)
    records = table.records.take(rows)
    is_late = located.now.time > records["gone_at"] + config.return_time
    is_known, is_placed = ~(records["was_taken"] & is_late), np.zeros(len(rows), bool)
    if pose:
        is_placed = records["world"] == table.world_code(pose.world)
        # An object placed in another coordinate frame can be followed only by the image's
        # motion, so it is kept only if the last frame showed it.
        is_known &= is_placed | ~has_measured_place(records) | (records["seen_by"] & bit > 0)
    records, is_placed = records.compress(is_known), is_placed[is_known]
    templates = table.templates(rows := rows[is_known])
    return KnownObjects(
        records["id"],
        records["is_confirmed"],
        records["keyframe"],
        records["score"].copy(),
        table.histograms[rows],
        table.thumbnails[rows],
        templates,
        Places(
            is_placed & ~records["is_rough"],
            is_placed & records["is_rough"] & ~records["is_carried"],
            templates.points,
            records["center"],
            records["radius"],
            templates.is_guessed,
        ),
        records["seen_by"] & bit == 0,
        ~records["is_seen_in_this_visit"],
        records["mean_radius"].copy(),  # contiguous, for the kernels
        [objects.details[id].embedding for id in records["id"].tolist()],
    )
