"""Going on from a saved map: its objects stay as they are, and their time lies before zero."""

import numpy as np

from sal_ros.mapping.changes import Before
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import GONE, NO_CAMERA, OUT_OF_VIEW, VISIBLE

BREAK = 3600.0  # seconds that count as lying between two visits, whose clocks may be unrelated
UNKNOWN_PATH = 1e4  # cells of image motion likewise, after which no direction means anything


def resumed(saved: Objects) -> Objects:
    objects = saved.subset(saved.candidate_ids)
    records = objects.table.records[: len(objects.details)]
    end = max(records["last_seen"].max(initial=0), records["gone_at"].max(initial=0)) + BREAK
    for name in ("first_seen", "last_seen", "gone_at"):
        records[name] -= end
    records["path_length"] -= records["path_length"].max(initial=0) + UNKNOWN_PATH
    records["state"][records["state"] == VISIBLE] = OUT_OF_VIEW
    records["camera"] = records["witness"] = NO_CAMERA
    for name in (
        "seen_by",
        "odometer",
        "gone_odometer",
        "time_absent",
        "is_watched",
        "seen_through",
    ):
        records[name] = 0
    records["is_pinned"], records["color_before"] = True, objects.table.colors.mean(axis=1)
    were_gone = np.logical_and(records["state"] == GONE, ~records["is_held"]).tolist()
    for details, was_gone in zip(objects.details.values(), were_gone, strict=True):
        cloud = details.fusion.cloud
        details.before = Before(cloud.box if cloud else None, was_gone)
        details.gallery.begin_visit()
        details.fusion.forget_cameras()
    return objects
