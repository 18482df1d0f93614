"""View selection: an object's few best views, and which are worth a recogniser's time."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from sal_ros.corrections import Correction
from sal_ros.detection import Detection, Roi
from sal_ros.located_frame import LocatedFrame
from sal_ros.mapping.candidate import View
from sal_ros.observation import Observation


class GalleryRules(NamedTuple):
    margin: float = 0.15  # of the mask's longer side, around a crop, since context helps to name it
    same_side_cosine: float = 0.85  # about 30 degrees
    same_look: float = 0.9  # without depth: the product of colour histograms
    worth_replacing: float = 1.1  # times the quality of a similar view, so that noise crops none


class AnnouncementRules(NamedTuple):
    """A recogniser's time is dear. Factors are of the best quality announced so far."""

    clearly_better: float = 2.0
    good_enough: float = 0.8  # for a view of another side
    other_side_cosine: float = 0.0  # with every announced view: a quarter turn or more
    remembered_per_view: int = 2  # announcements that outlive a merge, per view that is kept


GALLERY, ANNOUNCEMENT = GalleryRules(), AnnouncementRules()


class _Entry(NamedTuple):
    view: View
    direction: np.ndarray | None  # from the object to the camera
    histogram: np.ndarray
    time: float  # as `Moment.time`


class Gallery:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []  # best first
        self._announced: list[tuple[float, np.ndarray | None]] = []  # quality and direction

    @property
    def views(self) -> tuple[View, ...]:
        return tuple(entry.view for entry in self._entries)

    def offer(self, seen: Observation, index: int, capacity: int) -> None:
        """Keep a view of the frame's detection `index`, if it adds to the others."""
        detection, pose, direction = seen.detections[index], seen.located.pose, None
        # A mask that breaks with its track's history is more likely a part or a clump.
        quality = detection.clarity * detection.quality * math.sqrt(seen.affinities[index])
        if pose and seen.places.is_placed[index]:
            direction = pose.position - seen.places.centers[index]
            direction /= math.hypot(*direction)
        if self._has_room(quality, direction, detection.histogram, capacity):
            view = _crop(seen.ids[index], quality, detection, seen.located)
            self._add(_Entry(view, direction, detection.histogram, seen.located.now.time), capacity)

    def announce(self, candidate_id: int) -> View | None:
        """The best view at first; later only a far better one, or a good one of another side."""
        rules = ANNOUNCEMENT
        best = max((quality for quality, _ in self._announced), default=-1.0)
        for view, direction, *_ in self._entries:
            is_other_side = direction is not None and all(
                known is not None and known @ direction < rules.other_side_cosine
                for _, known in self._announced
            )
            if view.quality > best * (rules.good_enough if is_other_side else rules.clearly_better):
                self._announced.append((view.quality, direction))
                return dataclasses.replace(view, candidate_id=candidate_id)
        return None

    def absorb(self, other: "Gallery", capacity: int) -> None:
        announced = sorted(self._announced + other._announced, key=lambda each: -each[0])
        self._announced = announced[: capacity * ANNOUNCEMENT.remembered_per_view]
        for entry in other._entries:
            if self._has_room(entry.view.quality, entry.direction, entry.histogram, capacity):
                self._add(entry, capacity)

    def correct(self, correction: Correction, odometer: float) -> None:
        turn = correction.motion_at(odometer)[:3, :3]

        def turned(direction: np.ndarray | None) -> np.ndarray | None:
            return None if direction is None else turn @ direction

        self._announced = [(quality, turned(direction)) for quality, direction in self._announced]
        self._entries = [
            each._replace(
                view=each.view.after(correction, odometer), direction=turned(each.direction)
            )
            if each.view.world_frame == correction.world.name
            else each
            for each in self._entries
        ]

    def since(self, time: float) -> "Gallery":
        """With the views from then on, none of them announced."""
        later = Gallery()
        later._entries = [entry for entry in self._entries if entry.time >= time]
        return later

    def copy(self) -> "Gallery":
        twin = Gallery()
        twin._entries, twin._announced = [*self._entries], [*self._announced]
        return twin

    def clear(self) -> None:
        """Let go of the pictures, but remember what was announced."""
        self._entries = []

    def _has_room(
        self, quality: float, direction: np.ndarray | None, histogram: np.ndarray, capacity: int
    ) -> bool:
        replaced = [entry for entry in self._entries if _is_similar(entry, direction, histogram)]
        if not replaced and len(self._entries) >= capacity:
            replaced = self._entries[-1:]
        return all(quality > GALLERY.worth_replacing * entry.view.quality for entry in replaced)

    def _add(self, new: _Entry, capacity: int) -> None:
        others = [e for e in self._entries if not _is_similar(e, new.direction, new.histogram)]
        self._entries = sorted([*others, new], key=lambda e: -e.view.quality)[:capacity]


def _is_similar(entry: _Entry, direction: np.ndarray | None, histogram: np.ndarray) -> bool:
    if entry.direction is None or direction is None:
        return entry.histogram @ histogram > GALLERY.same_look
    return entry.direction @ direction > GALLERY.same_side_cosine


def _crop(id: int, quality: float, detection: Detection, located: LocatedFrame) -> View:
    frame, tight = located.frame, detection.mask.roi
    height, width = frame.color.shape[:2]
    margin = round(GALLERY.margin * max(tight.width, tight.height))
    x, y = max(tight.x - margin, 0), max(tight.y - margin, 0)
    right = min(tight.x + tight.width + margin, width)
    bottom = min(tight.y + tight.height + margin, height)
    roi = Roi(x, y, right - x, bottom - y)
    mask = np.zeros((roi.height, roi.width), bool)
    mask[tight._replace(x=tight.x - x, y=tight.y - y).slices] = detection.mask.inside
    assert frame.name is not None
    return View(
        candidate_id=id,
        quality=quality,
        frame_name=frame.name,
        stamp_ns=located.now.stamp_ns,
        frame_id=frame.frame_id,
        camera=frame.camera,
        roi=roi,
        _image=frame.color[roi.slices].copy(),
        _mask=mask,
        _pose=located.pose,
        _points=detection.points,
        _supports=detection.supports,
    )
