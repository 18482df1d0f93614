"""Prepares the objects of a saved map for a new visit."""

import numpy as np

from sal_ros.data.candidate import Before
from sal_ros.mapping.lifecycle.history import LISTED, LISTED_AS_GONE
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import GONE, NO_CAMERA, OUT_OF_VIEW, VISIBLE

TIME_BETWEEN_VISITS = 3600.0  # seconds; assumed, since the clocks of two visits may be unrelated
_OF_ONE_VISIT = ["seen_by", "presence", "is_watched", "was_released"]
_OF_ONE_VISIT += ["absence_keyframe", "has_left_place", "earlier_presence", "is_checked"]


def resumed(saved: Objects) -> Objects:
    """Return a copy of the saved candidates, set up as the start of a new visit."""
    objects = saved.subset(saved.candidate_ids)
    records = objects.table.records
    records["is_from_earlier_visit"], records["is_seen_in_this_visit"] = True, False
    # The new visit's clock starts at zero, and all that is known has to come before that.
    end = max(records["last_seen"].max(initial=0), records["gone_at"].max(initial=0))
    for name in ("first_seen", "last_seen", "gone_at"):
        records[name] -= end + TIME_BETWEEN_VISITS
    # A hold ends with its run. Until a camera shows otherwise, the object counts as in its place.
    records["state"][(records["state"] == VISIBLE) | records["is_held"]] = OUT_OF_VIEW
    records["was_taken"] &= ~records["is_held"]
    records["time_absent"] *= records["state"] == GONE
    records["fills_empty_place"] = records["state"] == GONE
    records["is_held"] = False
    records["camera"] = records["absence_camera"] = NO_CAMERA
    for name in _OF_ONE_VISIT:
        records[name] = 0
    records["noted"] = np.where(records["state"] == GONE, LISTED_AS_GONE, LISTED)
    records["color_before"] = objects.table.colors.mean(axis=1)
    records["is_pinned"] = [own.annotation.must_be_kept for own in objects.details.values()]
    objects.await_rejected(objects.candidate_ids)
    were_gone = (records["state"] == GONE).tolist()
    for details, was_gone in zip(objects.details.values(), were_gone, strict=True):
        details.before = Before(details.box, was_gone)
        details.gallery.begin_visit()
        details.fusion.forget_cameras()
    return objects
