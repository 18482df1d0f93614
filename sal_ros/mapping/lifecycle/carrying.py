"""Follows each object through a hand, and writes `picked_up` and `left` into its history."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from sal_ros.data.detection import Mask, Roi
from sal_ros.data.event import FOUND_IN_HAND, LEFT, LIFTED, LOST_IN_HAND, PICKED_UP, PUT_DOWN, Event
from sal_ros.data.event_picture import EventPicture, outline_of, surroundings
from sal_ros.data.observation import Observation
from sal_ros.data.result import Result
from sal_ros.data.stamps import ROUNDING
from sal_ros.mapping.lifecycle.carries import in_sequence, last_by_hand, open_carry
from sal_ros.mapping.lifecycle.handling import HANDLING, Extent, Travel, is_touched
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.world_codes import NOWHERE

MOST_PICTURES = 400  # in the whole map; older events keep all but their pictures
RESTING = 0.25  # the share of `least_shift` within which an object is still in its place
MARK_PERIOD = 0.2  # seconds between the pictures of a touched object at rest, which take time
SLOWEST_SHIFT = 4.0  # seconds in which an object has to cover `least_shift`


@dataclass
class _Touch:
    """An object that one camera follows, since a person touches it or has just done so."""

    camera: int
    travel: Travel
    mark: Event  # the sighting that becomes the next event, if later ones bear it out
    latest: Event
    marked_at: float  # seconds as in `Moment.time`, like the next three
    seen_at: float
    touched_at: float
    rested_at: float
    has_rested: bool
    distance: float = 0.0  # `travel.distance` at the latest sighting
    time_held: float = 0.0  # for how long it has been touched away from its place


class Hands:
    """Keeps the fields `is_carried` and `time_handled`, and the events of handling."""

    def __init__(self, objects: Objects) -> None:
        self._objects, self._table = objects, objects.table
        self._touches: dict[int, _Touch] = {}
        self._untouched: dict[int, dict[int, Extent]] = {}  # in each camera's last frame, by id
        self._unpictured: list[int] = []  # the ids whose latest sighting may become an event

    def update(self, seen: Observation, new_ids: dict[int, int]) -> None:
        """Take in a frame, after its merges. `new_ids` maps each ended id to its successor."""
        located, self._unpictured = seen.located, []
        camera, now = located.camera_number, located.now.time
        self._rename(new_ids)
        for id, touch in [*self._touches.items()]:
            if touch.camera == camera and located.now.stamp_ns < touch.latest.stamp_ns:
                self._end(id)  # A later end would be sorted before its pick-up.
            elif touch.camera == camera:
                touch.travel.advance(located)
        before, self._untouched[camera] = self._untouched.get(camera, {}), {}
        for index, tracked_id in enumerate(seen.ids):
            id = new_ids.get(tracked_id, tracked_id)
            if id not in self._touches and is_touched(seen.detections[index]):
                self._begin(id, seen, index, before.get(tracked_id))
            if id not in self._touches:
                self._untouched[camera][id] = Extent.of(seen, index)
                self._place_late(id)
            elif self._is_followed_by(self._touches[id], seen, index):
                self._follow(id, seen, index)
        for id, touch in [*self._touches.items()]:
            if now - touch.seen_at > HANDLING.lost_time:
                self._end(id)

    def take_pictures(self, result: Result, whole_frames: bool) -> None:
        """Give the sightings of the latest frame their pictures, which show nothing private."""
        ids, self._unpictured = self._unpictured, []
        if not ids:
            return
        color, whole = result.blanked_color(), Roi(0, 0, *result.labels.shape[::-1])
        for id in ids:
            touch, mask = self._touches.get(id), result.labels == id
            if not (touch and touch.latest.roi and mask.any()):  # It is outside the workspace.
                continue
            region = whole if whole_frames else surroundings(touch.latest.roi, whole)
            # The margin around a hand would cover what it holds, which its views show anyway.
            own = mask if result.frame.ignore is None else mask & ~result.frame.ignore
            shown = cv2.copyTo(result.frame.color, own.view(np.uint8), color.copy())
            picture = EventPicture.of(shown, region, outline_of(Mask.cropped(mask)))
            touch.latest = touch.latest._replace(picture=picture)
            if touch.marked_at == touch.seen_at:
                touch.mark = touch.mark._replace(picture=picture)

    def edit_events(self, edit: Callable[[Event], Event]) -> None:
        """Replace each event of handling, also those yet to be decided, by `edit`'s result."""
        for details in self._objects.details.values():
            details.history = tuple(edit(e) if e.is_by_hand else e for e in details.history)
        for touch in self._touches.values():
            touch.mark, touch.latest = edit(touch.mark), edit(touch.latest)

    def ended_in(self, copy: Objects) -> Objects:
        """End every carry in a copy of the objects, as at the end of a visit, and return it."""
        for id, touch in self._touches.items():
            if id in copy.table and self._is_carried(id):
                _add(copy, id, _ending(touch))
        return copy

    def _is_carried(self, id: int) -> bool:
        return bool(self._table.records["is_carried"][self._table.row(id)])

    def _begin(self, id: int, seen: Observation, index: int, before: Extent | None) -> None:
        located, sighting = seen.located, self._sighting(id, seen, index)
        travel = Travel(
            before.following(located.image_motion) if before else Extent.of(seen, index)
        )
        if before and before.world:  # At a low frame rate it may have left its place already.
            position = tuple(before.points.mean(axis=0).tolist())
            sighting = sighting._replace(position=position, world_frame=before.world)
        times = (located.now.time,) * 4
        self._touches[id] = _Touch(
            located.camera_number, travel, sighting, sighting, *times, has_rested=bool(before)
        )

    def _is_followed_by(self, touch: _Touch, seen: Observation, index: int) -> bool:
        """Another camera takes over once the first one has lost sight of the object."""
        camera, now = seen.located.camera_number, seen.located.now.time
        if touch.camera != camera and now - touch.seen_at > HANDLING.least_time:
            touch.camera, touch.travel = camera, Travel(Extent.of(seen, index))
        return touch.camera == camera

    def _follow(self, id: int, seen: Observation, index: int) -> None:
        touch, now = self._touches[id], seen.located.now
        earlier_distance = touch.distance
        touch.travel.add(seen, index)
        touch.distance = touch.travel.distance
        touch.latest, touch.seen_at = self._sighting(id, seen, index), now.time
        was_touched = touch.touched_at >= touch.marked_at
        is_too_slow = now.time - touch.marked_at > SLOWEST_SHIFT
        if is_held := is_touched(seen.detections[index]):
            touch.touched_at = now.time
        if self._is_carried(id):
            self._table.records["time_handled"][self._table.row(id)] += now.step
            if is_held or was_touched or touch.distance > HANDLING.least_shift:
                touch.travel.restart()
                touch.mark, touch.marked_at = touch.latest, now.time
            elif _has_lasted(now.time - touch.marked_at):
                self._end(id)
        elif _has_lasted(now.time - touch.touched_at) and not is_held:
            self._end(id)
        elif touch.distance < RESTING * HANDLING.least_shift or is_too_slow:
            touch.time_held = 0.0
            if now.time - touch.marked_at + ROUNDING >= MARK_PERIOD:
                touch.mark, touch.marked_at = touch.latest, now.time
            touch.has_rested |= _has_lasted(now.time - touch.rested_at)
            if now.time - touch.rested_at > RESTING * SLOWEST_SHIFT:  # Drift must not add up.
                touch.travel.restart()
                touch.rested_at = now.time
        elif is_held:
            touch.time_held += now.step
            distance = min(earlier_distance, touch.distance)  # One mask may be wrong.
            if distance > HANDLING.least_shift and _has_lasted(touch.time_held):
                reason = LIFTED if touch.has_rested else FOUND_IN_HAND
                self._note(id, touch.mark._replace(kind=PICKED_UP, reason=reason))
                touch.mark, touch.marked_at = touch.latest, now.time
        if touch.marked_at == now.time or self._is_carried(id):
            self._unpictured.append(id)

    def _end(self, id: int) -> None:
        touch = self._touches.pop(id)
        if self._is_carried(id):
            self._note(id, _ending(touch))

    def _sighting(self, id: int, seen: Observation, index: int) -> Event:
        """Return an event of no kind yet, with the frame and the place of a detection."""
        frame, pose = seen.located.frame, seen.located.pose
        position, world = (
            (tuple(seen.places.centers[index].tolist()), pose.world.name)
            if pose and seen.places.is_placed[index]
            else self._known_place(id)
        )
        return self._objects.now._replace(
            frame_name=frame.name,
            camera_name=frame.camera_name,
            roi=seen.detections[index].mask.roi,
            position=position,
            world_frame=world,
        )

    def _known_place(self, id: int) -> tuple[tuple[float, ...] | None, str | None]:
        """Return the map's position of an object, unless a hand has made it outdated."""
        record, details = self._table.records[self._table.row(id)], self._objects.details[id]
        if record["world"] != NOWHERE:
            center, world = record["center"], self._table.worlds.by_code()[record["world"]].name
        elif box := details.box:
            center, world = box.center, box.frame_id
        else:
            return None, None
        origins = [e.position for e in details.history if e.kind == PICKED_UP and e.position]
        if origins and np.allclose(origins[-1], center):
            return None, None
        return tuple(center.tolist()), world

    def _place_late(self, id: int) -> None:
        """Without depth, the map learns where an object was put down only from later frames."""
        details = self._objects.details[id]
        last = last_by_hand(details.history)
        is_open = last and last.reason == PUT_DOWN and last.position is None
        if last and is_open and last.visit == self._objects.now.visit:
            position, world = self._known_place(id)
            placed = last._replace(position=position, world_frame=world)
            details.history = tuple(placed if each is last else each for each in details.history)

    def _rename(self, new_ids: dict[int, int]) -> None:
        """Hand the touches on to the merged objects, and put their events in sequence."""
        by_age = sorted(self._touches.items(), key=lambda item: item[1].seen_at)
        touches = {new_ids.get(id, id): touch for id, touch in by_age}
        self._touches = {id: touch for id, touch in touches.items() if id in self._table}
        for id in {*new_ids, *new_ids.values()}:
            if id in self._table:
                _add(self._objects, id)
                if id not in self._touches and (start := open_carry(self._history(id))):
                    self._note(id, start._replace(kind=LEFT, reason=LOST_IN_HAND))

    def _history(self, id: int) -> tuple[Event, ...]:
        return self._objects.details[id].history

    def _note(self, id: int, event: Event) -> None:
        _add(self._objects, id, event)
        rows = np.flatnonzero(self._table.records["time_handled"]).tolist()
        histories = (self._objects.details[self._table.key(row)].history for row in rows)
        times = sorted((e.visit, e.stamp_ns) for each in histories for e in each if e.picture)
        if len(times) > MOST_PICTURES:
            last = times[-MOST_PICTURES - 1]
            self.edit_events(
                lambda e: e._replace(picture=None) if (e.visit, e.stamp_ns) <= last else e
            )


def _has_lasted(seconds: float) -> bool:
    return seconds + ROUNDING >= HANDLING.least_time


def _ending(touch: _Touch) -> Event:
    """Return the event that ends a carry now. One sighting without a hand proves nothing."""
    if touch.touched_at < touch.marked_at < touch.seen_at:
        return touch.mark._replace(kind=LEFT, reason=PUT_DOWN)
    return touch.latest._replace(kind=LEFT, reason=LOST_IN_HAND)


def _add(objects: Objects, id: int, *events: Event) -> None:
    """Add events of handling to a history, and make the table agree with it."""
    details, record = objects.details[id], objects.table.records[objects.table.row(id)]
    details.add_events(events)
    details.history = in_sequence(details.history)
    record["is_carried"] = bool(open_carry(details.history))
    if any(each.is_by_hand for each in details.history):
        record["time_handled"] = max(record["time_handled"], HANDLING.least_time)
