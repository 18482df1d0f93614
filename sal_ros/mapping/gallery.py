"""View selection: an object's few best views, and which are worth a recogniser's time."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.candidate import View
from sal_ros.data.detection import Detection, Mask, Roi
from sal_ros.data.event import Event
from sal_ros.data.frame import Frame
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import Observation
from sal_ros.data.privacy import Privacy, blanked
from sal_ros.data.sighting import Sighting, Viewpoint
from sal_ros.geometry.box import transform
from sal_ros.geometry.poses import CoordinateFrame, Pose, moved_poses, scale_of


class GalleryRules(NamedTuple):
    """Thresholds for cropping views and for choosing which to keep."""

    # The margin around a crop is this share of the mask's longer side, as context helps naming.
    margin: float = 0.15
    place_margin: float = 0.6  # the wider margin around an empty place, which has only context
    same_side_cosine: float = 0.85  # about 30 degrees
    same_colors: float = 0.9  # colour similarity from which two views without depth are redundant
    # factor on a similar view's quality, so that noise causes no new crop
    worth_replacing: float = 1.1


class AnnouncementRules(NamedTuple):
    """Thresholds for reporting a view to a recogniser, whose time is expensive.

    Factors apply to the best quality that has been announced so far.
    """

    clearly_better: float = 2.0  # factor for a view of a side that was announced before
    good_enough: float = 0.8  # factor for a view that is a quarter turn or more from all of them


GALLERY, ANNOUNCEMENT = GalleryRules(), AnnouncementRules()


class GalleryEntry(NamedTuple):
    """A view, with the data by which it is compared with other views."""

    view: View
    direction: np.ndarray | None  # from the object to the camera
    histogram: np.ndarray
    time: float | None  # seconds as in `Moment.time`; None for a view from an earlier visit


class Gallery:
    """One object's best views from different sides, and a record of those already announced.

    It also holds the viewpoint and the last good sighting, which `mapping.sightings` chooses.
    """

    __slots__ = (
        *("_announced", "_is_revisited", "earlier", "entries", "latest"),
        *("peak_quality", "sighting", "viewpoint"),
    )

    def __init__(self, entries: Sequence[GalleryEntry] = ()) -> None:
        self.entries = [*entries]  # best first
        self.latest: View | None = None  # becomes `Candidate.latest_view`
        self.earlier: View | None = None  # becomes `Candidate.earlier_view`
        self._announced: list[tuple[float, np.ndarray | None]] = []  # quality and direction
        self._is_revisited = False
        self.viewpoint: Viewpoint | None = None
        self.sighting: Sighting | None = None
        self.peak_quality = 0.0  # of its sightings in this visit and at its present place

    def begin_visit(self) -> None:
        """Mark the views so far as belonging to an earlier visit, and as already announced."""
        self.entries = [entry._replace(time=None) for entry in self.entries]
        self._announced = [(entry.view.quality, entry.direction) for entry in self.entries]
        self.latest, self.earlier, self._is_revisited = None, None, True
        self.viewpoint = self.viewpoint and dataclasses.replace(self.viewpoint, _time=-math.inf)
        self.sighting = self.sighting and dataclasses.replace(self.sighting, time=-math.inf)
        self.peak_quality = 0.0

    def note_empty_place(self, id: int, samples: np.ndarray, located: LocatedFrame) -> None:
        """Keep a view of an earlier visit's object's empty place, at the Nx3 world `samples`."""
        if self._is_revisited:
            frame = dataclasses.replace(located.frame, camera=located.camera_in_pixels)
            self.latest = crop_place(id, samples, frame, located.pose, located.privacy)

    @property
    def views(self) -> tuple[View, ...]:
        """The views, best first."""
        return tuple(entry.view for entry in self.entries)

    def offer(self, seen: Observation, index: int, capacity: int) -> None:
        """Keep a view of the frame's detection `index`, if it adds to the others."""
        detection, pose, direction = seen.detections[index], seen.located.pose, None
        quality = view_quality(seen, index)
        if pose and seen.places.is_known[index]:
            direction = pose.position - seen.places.centers[index]
            direction /= math.hypot(*direction)
        if self._has_room(quality, direction, detection.histogram, capacity):
            view = _crop(seen.ids[index], quality, detection, seen.located)
            self._add(
                GalleryEntry(view, direction, detection.histogram, seen.located.now.time), capacity
            )
        if self._is_revisited and quality > GALLERY.worth_replacing * _quality(self.latest):
            self.latest = _crop(seen.ids[index], quality, detection, seen.located)

    def offer_viewpoint(self, later: Viewpoint) -> None:
        """Keep a later viewpoint if it is better, or if the object has moved."""
        if self.viewpoint and not self.viewpoint.shows_place_of(later):
            self.viewpoint, self.peak_quality = None, 0.0
        if not self.viewpoint or later.quality > self.viewpoint.quality:
            self.viewpoint = later

    def edit_sighting(self, edit: Callable[[Event], Event]) -> None:
        """Replace the event of the last good sighting by what `edit` makes of it."""
        if kept := self.sighting:
            self.sighting = dataclasses.replace(kept, event=edit(kept.event))
            if kept.event.picture and not self.sighting.event.picture:
                self.peak_quality = 0.0  # Any picture is better than none.

    def announce(self, candidate_id: int) -> View | None:
        """Return a view that is worth reporting to a recogniser now, or None.

        The first is the best view. Later ones must be far better, or good and of another side.
        """
        rules = ANNOUNCEMENT
        best = max((quality for quality, _ in self._announced), default=-1.0)
        for view, direction, *_ in self.entries:
            is_other_side = direction is not None and all(
                known is not None and known @ direction < 0 for _, known in self._announced
            )
            if view.quality > best * (rules.good_enough if is_other_side else rules.clearly_better):
                self._announced.append((view.quality, direction))
                return dataclasses.replace(view, candidate_id=candidate_id)
        return None

    def absorb(self, other: "Gallery", capacity: int) -> None:
        """Take over the views of a merged object, and keep the best `capacity` of both."""
        announced = sorted(self._announced + other._announced, key=lambda each: -each[0])
        self._announced = announced[:capacity]
        fresh = [each.view for each in self.entries + other.entries if each.time is not None]
        self._is_revisited |= other._is_revisited
        if self._is_revisited:
            self.latest = max([self.latest, other.latest, *fresh], key=_quality)
        for entry in other.entries:
            if self._has_room(entry.view.quality, entry.direction, entry.histogram, capacity):
                self._add(entry, capacity)
        sightings = filter(None, (self.sighting, other.sighting))
        self.sighting = max(sightings, key=lambda each: each.order, default=None)
        self.peak_quality = max(self.peak_quality, other.peak_quality)
        viewpoints, self.viewpoint = filter(None, (other.viewpoint, self.viewpoint)), None
        for viewpoint in sorted(viewpoints, key=lambda each: each._time):
            self.offer_viewpoint(viewpoint)

    def move(self, motion: np.ndarray, world: CoordinateFrame, target: CoordinateFrame) -> None:
        """Apply a 4x4 motion to the views in `world`, which then lie in `target`."""

        def turned(direction: np.ndarray | None) -> np.ndarray | None:
            return None if direction is None else motion[:3, :3] @ direction / scale_of(motion)

        def moved(view: View) -> View:
            if not (view._pose and view._pose.world == world):
                return view
            return dataclasses.replace(
                view, _pose=Pose(moved_poses(motion, view._pose.matrix), target)
            )

        self._announced = [(quality, turned(direction)) for quality, direction in self._announced]
        self.entries = [
            each._replace(direction=turned(each.direction))
            if each.view._pose and each.view._pose.world == world
            else each
            for each in self.entries
        ]
        self.edit_views(moved)
        self.viewpoint = self.viewpoint and self.viewpoint.moved(motion, world, target)

    def edit_views(self, edit: Callable[[View], View]) -> None:
        """Replace each view by what `edit` makes of it."""
        self.entries = [entry._replace(view=edit(entry.view)) for entry in self.entries]
        self.latest = self.latest and edit(self.latest)
        self.earlier = self.earlier and edit(self.earlier)

    def since(self, time: float) -> "Gallery":
        """Return a gallery of the views from `time` on, none of them announced."""
        later = Gallery(
            [each for each in self.entries if each.time is not None and each.time >= time]
        )
        if self.viewpoint and self.viewpoint._time >= time:
            later.viewpoint = self.viewpoint
        if self.sighting and self.sighting.time >= time:
            later.sighting = self.sighting
        return later

    def copy(self) -> "Gallery":
        """Return an independent gallery that shares the immutable views."""
        twin = Gallery(self.entries)
        twin._announced, twin.latest = [*self._announced], self.latest
        twin._is_revisited, twin.earlier = self._is_revisited, self.earlier
        twin.viewpoint, twin.sighting = self.viewpoint, self.sighting
        twin.peak_quality = self.peak_quality
        return twin

    def clear(self) -> None:
        """Drop the views, but remember what was announced."""
        self.entries, self.latest, self.earlier = [], None, None

    def _has_room(
        self, quality: float, direction: np.ndarray | None, histogram: np.ndarray, capacity: int
    ) -> bool:
        replaced = [entry for entry in self.entries if _is_similar(entry, direction, histogram)]
        if not replaced and len(self.entries) >= capacity:
            replaced = self.entries[-1:]
        return all(quality > GALLERY.worth_replacing * entry.view.quality for entry in replaced)

    def _add(self, new: GalleryEntry, capacity: int) -> None:
        others = [e for e in self.entries if not _is_similar(e, new.direction, new.histogram)]
        self.entries = sorted([*others, new], key=lambda e: -e.view.quality)[:capacity]


def view_quality(seen: Observation, index: int) -> float:
    """Return how well a frame's detection `index` shows its object, from 0 to 1."""
    detection = seen.detections[index]
    # A mask that breaks with its track's history is more likely a part or a clump.
    return detection.clarity * detection.quality * math.sqrt(seen.affinities[index])


def _is_similar(entry: GalleryEntry, direction: np.ndarray | None, histogram: np.ndarray) -> bool:
    if entry.direction is None or direction is None:
        return entry.histogram @ histogram > GALLERY.same_colors
    return entry.direction @ direction > GALLERY.same_side_cosine


def _quality(view: View | None) -> float:
    return view.quality if view else -1.0


def _crop(id: int, quality: float, detection: Detection, located: LocatedFrame) -> View:
    view = cut_view(id, quality, detection.mask, located.frame, located.pose, located.privacy)
    return dataclasses.replace(view, _points=detection.points, _supports=detection.supports)


def crop_place(
    id: int, samples: np.ndarray, frame: Frame, pose: Pose | None, privacy: Privacy | None = None
) -> View | None:
    """Crop the place of Nx3 world points from a frame, or return None if it is not in the frame."""
    if not (pose and frame.camera):
        return None
    points, size = transform(pose.inverse, samples), frame.color.shape[1::-1]
    pixels = frame.camera.project(points[points[:, 2] > 0])
    pixels = pixels[((pixels >= 0) & (pixels < size)).all(axis=1)]
    if not len(pixels):
        return None
    roi = Roi(*cv2.boundingRect(pixels.astype(np.int32)))
    mask = Mask(roi, np.ones((roi.height, roi.width), bool))
    return cut_view(id, 0.0, mask, frame, pose, privacy, is_empty_place=True)


def cut_view(
    id: int,
    quality: float,
    shown: Mask,
    frame: Frame,
    pose: Pose | None = None,
    privacy: Privacy | None = None,
    is_empty_place: bool = False,
) -> View:
    """Crop a mask with a margin, and blank what is ignored or outside the workspace."""
    margin_share = GALLERY.place_margin if is_empty_place else GALLERY.margin
    tight, (height, width) = shown.roi, frame.color.shape[:2]
    margin = round(margin_share * max(tight.width, tight.height))
    x, y = max(tight.x - margin, 0), max(tight.y - margin, 0)
    right = min(tight.x + tight.width + margin, width)
    bottom = min(tight.y + tight.height + margin, height)
    roi = Roi(x, y, right - x, bottom - y)
    mask = np.zeros((roi.height, roi.width), bool)
    mask[tight._replace(x=tight.x - x, y=tight.y - y).slices] = shown.inside
    hidden = (privacy or Privacy()).hidden(
        frame, pose, None if is_empty_place else mask, roi.slices
    )
    assert frame.name is not None
    return View(
        candidate_id=id,
        quality=quality,
        frame_name=frame.name,
        stamp_ns=frame.stamp_ns or 0,
        frame_id=frame.frame_id,
        camera=frame.camera,
        roi=roi,
        _image=blanked(frame.color[roi.slices], hidden),
        _mask_bits=np.packbits(mask, axis=1),
        _pose=pose,
        _points=np.empty((0, 3)),
        _supports=None,
        camera_name=frame.camera_name,
    )
