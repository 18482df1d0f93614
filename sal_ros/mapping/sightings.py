"""Chooses for each object the pose from which it shows best, and its last good sighting."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import Detection, Roi
from sal_ros.data.event import Event
from sal_ros.data.event_picture import EventPicture, outline_of
from sal_ros.data.observation import Observation
from sal_ros.data.result import Result
from sal_ros.data.sighting import SEEN, Sighting, Viewpoint
from sal_ros.data.stamps import ROUNDING
from sal_ros.mapping.gallery import view_quality
from sal_ros.mapping.lifecycle.carries import last_by_hand
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.world_codes import NOWHERE


class SightingRules(NamedTuple):
    """Thresholds for choosing viewpoints and the sightings that get a picture."""

    truncated: float = 0.5  # factor on the quality of an object that is leaving the image
    # A viewpoint's quality falls as a Gaussian of the object's distance from the image's middle.
    # This is its deviation, where the image's edges lie at 1.
    central: float = 0.3
    # An object has moved once it is so many radii away, plus this share of the camera's distance.
    moved_radii: float = 2.0
    position_error: float = 0.05
    # A sighting is good from this share of the best quality at that place and in this visit.
    good: float = 0.4
    period: float = 1.0  # seconds between two pictures of an object, as each takes a millisecond
    clearly_better: float = 2.0  # factor on the quality, for a picture before that time is up
    beside: float = 0.15  # the widest gap to a neighbour, as a share of the image's longer side
    most_beside: int = 3


SIGHTINGS = SightingRules()


class _Offer(NamedTuple):
    """A good sighting in the latest frame."""

    detection: Detection
    quality: float
    is_wanted: bool  # The object is a candidate, or is likely to become one.


class Sightings:
    """Keeps the `viewpoint` and the `sighting` of each object's gallery up to date."""

    def __init__(self, objects: Objects) -> None:
        self._objects, self._table = objects, objects.table
        self._offers: dict[int, _Offer] = {}
        self._time = 0.0

    def update(self, seen: Observation, ids: list[int], min_score: float) -> None:
        """Take in a frame, after its merges. `ids` has each detection's object."""
        records, pose = self._table.records.take(self._table.rows(ids)), seen.located.pose
        self._offers, self._time = {}, seen.located.now.time
        is_wanted = (records["score"] >= min_score) & (records["sightings"] > 1)
        is_wanted |= records["is_confirmed"]
        # A pose is of use only in the coordinate frame of the object's place.
        worlds = [NOWHERE, self._table.world_code(pose.world)] if pose else []
        for index, (id, record) in enumerate(zip(ids, records, strict=True)):
            detection = seen.detections[index]
            quality = view_quality(seen, index) * (1 - detection.person)
            quality *= SIGHTINGS.truncated if detection.is_truncated else 1
            if record["world"] in worlds and not seen.located.is_blocked:
                viewpoint = _viewpoint(seen, detection.mask.roi, quality, record)
                self._objects.details[id].gallery.offer_viewpoint(viewpoint)
            # The events of a carry have their own pictures.
            if not record["is_carried"] and self._is_good(id, detection, quality):
                self._offers[id] = _Offer(detection, quality, bool(is_wanted[index]))

    def take_pictures(self, result: Result, whole_frames: bool) -> None:
        """Keep the latest frame for all its good sightings, if it is due for one of them."""
        offers, self._offers = self._offers, {}
        # The result lacks the objects that are outside the workspace.
        boxes = {found.id: found.roi for found in result.objects if offers}
        offers = {id: offer for id, offer in offers.items() if id in boxes}
        if not any(self._is_due(id, offer, whole_frames) for id, offer in offers.items()):
            return
        frame, whole = result.frame, Roi(0, 0, *result.labels.shape[::-1])
        event = self._objects.now._replace(
            kind=SEEN,
            frame_name=frame.name,
            camera_name=frame.camera_name,
            picture=EventPicture.of(result.blanked_color(), whole) if whole_frames else None,
        )
        listed = {id: roi for id, roi in boxes.items() if self._objects.is_candidate(id)}
        for id, (detection, quality, _) in offers.items():
            self._objects.details[id].gallery.sighting = Sighting(
                event._replace(roi=boxes[id]),
                _nearest(boxes[id], listed, SIGHTINGS.beside * max(whole), id),
                outline_of(detection.mask),
                quality,
                self._time,
            )

    def edit_events(self, edit: Callable[[Event], Event]) -> None:
        """Replace the event of each object's sighting by what `edit` makes of it."""
        for details in self._objects.details.values():
            details.gallery.edit_sighting(edit)

    def _is_good(self, id: int, detection: Detection, quality: float) -> bool:
        """Return whether a sighting is worth more than the older one that an object has."""
        details = self._objects.details[id]
        gallery, left = details.gallery, last_by_hand(details.history)
        if left and (not gallery.sighting or gallery.sighting.order <= Sighting(left).order):
            gallery.peak_quality = quality
            return not detection.is_truncated or left.visit < self._objects.now.visit
        gallery.peak_quality = max(gallery.peak_quality, quality)
        return not gallery.sighting or quality >= SIGHTINGS.good * gallery.peak_quality

    def _is_due(self, id: int, offer: _Offer, whole_frames: bool) -> bool:
        kept = self._objects.details[id].gallery.sighting
        return offer.is_wanted and (
            not kept
            or (whole_frames and not kept.event.picture)
            or self._time - kept.time + ROUNDING >= SIGHTINGS.period
            or offer.quality > SIGHTINGS.clearly_better * kept.quality
        )


def _viewpoint(seen: Observation, roi: Roi, quality: float, record: np.void) -> Viewpoint:
    """Return the frame's pose as a viewpoint of the object with that 2D box and table record."""
    pose, (height, width) = seen.located.pose, seen.located.frame.color.shape[:2]
    assert pose
    offset = math.hypot((2 * roi.x + roi.width) / width - 1, (2 * roi.y + roi.height) / height - 1)
    quality *= math.exp(-((offset / SIGHTINGS.central) ** 2) / 2)
    frame = seen.located.frame
    source = seen.located.now.time, frame.camera_name, frame.mount
    if record["world"] == NOWHERE:
        return Viewpoint(pose, quality, None, 0.0, *source)
    center = record["center"].copy()
    reach = SIGHTINGS.moved_radii * float(max(record["radius"], record["mean_radius"]))
    reach += SIGHTINGS.position_error * math.dist(center, pose.position)
    return Viewpoint(pose, quality, center, reach, *source)


def _nearest(roi: Roi, boxes: dict[int, Roi], widest: float, own_id: int) -> tuple[int, ...]:
    """Return the ids of the few other 2D boxes that lie nearest to one, within a gap."""

    def gap(other: Roi) -> float:
        across = max(other.x - roi.x - roi.width, roi.x - other.x - other.width, 0)
        down = max(other.y - roi.y - roi.height, roi.y - other.y - other.height, 0)
        return math.hypot(across, down)

    gaps = sorted((gap(other), id) for id, other in boxes.items() if id != own_id)
    return tuple(id for gap, id in gaps[: SIGHTINGS.most_beside] if gap < widest)
