"""Prepares the objects of a saved map for a new visit, and compares shapes across visits."""

import numpy as np

from sal_ros.data.candidate import Before
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import GONE, NO_CAMERA, OUT_OF_VIEW, VISIBLE

TIME_BETWEEN_VISITS = 3600.0  # seconds; assumed, since the clocks of two visits may be unrelated
# Two visits may disagree on the length of a box's side by these metres plus this share of it.
SIZE_ERROR, SIZE_SHARE = 0.012, 0.15
# cells of image motion assumed between visits, so that old directions mean nothing
UNKNOWN_PATH = 1e4


def resumed(saved: Objects) -> Objects:
    """Return a copy of the saved candidates, set up as the start of a new visit."""
    objects = saved.subset(saved.candidate_ids)
    records = objects.table.records[: len(objects.details)]
    records["is_from_earlier_visit"], records["is_seen_in_this_visit"] = True, False
    # The new visit's clock starts at zero, and all that is known has to come before that.
    end = max(records["last_seen"].max(initial=0), records["gone_at"].max(initial=0))
    for name in ("first_seen", "last_seen", "gone_at"):
        records[name] -= end + TIME_BETWEEN_VISITS
    records["path_length"] -= records["path_length"].max(initial=0) + UNKNOWN_PATH
    # A hold ends with its run. Until a camera shows otherwise, the object counts as in its place.
    records["state"][(records["state"] == VISIBLE) | records["is_held"]] = OUT_OF_VIEW
    records["was_taken"] &= ~records["is_held"]
    records["is_held"] = False
    records["camera"] = records["absence_camera"] = NO_CAMERA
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
    were_gone = (records["state"] == GONE).tolist()
    for details, was_gone in zip(objects.details.values(), were_gone, strict=True):
        cloud = details.fusion.cloud
        details.before = Before(cloud.box if cloud else None, was_gone)
        details.gallery.begin_visit()
        details.fusion.forget_cameras()
    return objects


def differ_in_shape(objects: Objects, id: int, other: int, may_have_toppled: bool) -> bool:
    """Return whether two objects are from different visits, and neither box fits the other."""
    clouds = objects.cloud(id), objects.cloud(other)
    sizes = np.array([each.box.size for each in clouds if each and each.box])
    is_same_visit = objects.is_seen_in_this_visit(id) == objects.is_seen_in_this_visit(other)
    if len(sizes) < len(clouds) or is_same_visit:
        return False
    ours, theirs = np.sort(sizes) if may_have_toppled else sizes
    allowed = SIZE_ERROR + SIZE_SHARE * np.minimum(ours, theirs)
    return bool((ours > theirs + allowed).any() and (theirs > ours + allowed).any())
