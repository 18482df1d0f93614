"""An entry in an object's history."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:  # These bring in Numba, which the readers of a finished result do without.
    from sal_ros.data.detection import Roi
    from sal_ros.data.event_picture import EventPicture

PICKED_UP, LEFT = "picked_up", "left"
# These are the two reasons for each of those kinds.
LIFTED = "it moved from its place in a hand"
FOUND_IN_HAND = "it was in a hand when it came into sight"
PUT_DOWN = "the hand let go, and it stayed"
LOST_IN_HAND = "it was last seen in a hand"


class Event(NamedTuple):
    """Something that happened to an object, or was decided about it.

    Only the kinds `picked_up` and `left` have the attributes from `frame_name` on. So does `seen`,
    which is the usual kind of `Candidate.last_seen`, and has no position.

    Attributes:
        kind: What happened, such as "moved" or "picked_up".
        visit: The number of the run in which it happened, from 1.
        stamp_ns: The time stamp of the frame in which it happened, in nanoseconds.
        reason: The evidence for it, in words.
        other_id: The other object that took part, or 0 if there is none.
        frame_name: The name of the frame that shows it.
        camera_name: The camera that took that frame, if several share the map.
        roi: The object's 2D box in that frame, in pixels.
        position: The object's (x, y, z) in `world_frame`, or None if that is unknown.
        world_frame: The name of the coordinate frame of `position`.
        picture: That frame with the object outlined, or None if it may not or cannot be kept.
    """

    kind: str
    visit: int
    stamp_ns: int
    reason: str = ""
    other_id: int = 0
    frame_name: str | None = None
    camera_name: str = ""
    roi: Roi | None = None
    position: tuple[float, ...] | None = None
    world_frame: str | None = None
    picture: EventPicture | None = None

    @property
    def is_by_hand(self) -> bool:
        """True if the object was picked up or left."""
        return self.kind in (PICKED_UP, LEFT)

    def without_picture(self) -> Event:
        """Return the same event with no picture."""
        return self._replace(picture=None)

    def moved(self, motion: np.ndarray, world: str, target: str) -> Event:
        """Apply a 4x4 motion to a position in the frame `world`, which then lies in `target`."""
        if self.position is None or self.world_frame != world:
            return self
        position = motion[:3, :3] @ self.position + motion[:3, 3]
        return self._replace(position=tuple(position.tolist()), world_frame=target)
