"""One object followed through frames."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from sal_ros.kernel import kernel
from sal_ros.proposals.selection import Selection
from sal_ros.tracking.candidate import Candidate, State
from sal_ros.tracking.gaze import Gaze
from sal_ros.tracking.model import Model
from sal_ros.tracking.motion import Viewpoint
from sal_ros.tracking.odometry import Join
from sal_ros.tracking.sighting import Place, Sighting
from sal_ros.tracking.views import Gallery

FEWEST_SIGHTINGS = 3
CONFIRM_SCORE = 0.6
CONFIRM_SCORE_WITHOUT_DEPTH = 0.4  # The models are never as sure from colour alone.
MEMORY = 1.0  # seconds over which size and colours follow the sightings
SLIVER = 0.8  # of its usual radius, below which a sighting at the image's rim is only a part
IN_SIGHT_SHARE = 0.8  # of its marks, for a miss to count against it
GONE_SHARE = 0.7  # of its marks that depth must see through
GONE_TIME = 0.4  # seconds
MOST_RIVALS = 32


class Moment(NamedTuple):
    stamp_ns: int
    time: float  # seconds on a clock that never runs backwards
    step: float  # seconds since the last frame
    gaze: Gaze


class Outline(NamedTuple):
    """A mask in the image, for when there is no place in the world."""

    marks: np.ndarray  # MARKSx2 cells
    area: float  # cells


class Track:
    def __init__(self, id: int, sighting: Sighting, now: Moment) -> None:
        self.id = id
        self.merged: list[int] = []
        self.is_confirmed = self.is_stored = self.has_ended = False
        self.state = State.VISIBLE
        self.first_seen = self.last_seen = now
        self.sightings = 0
        self.signature, self.sketch = sighting.signature, sighting.sketch
        self.place: Place | None = None
        self.radius = 0.0  # metres
        self.outline: Outline | None = None
        self.direction = now.gaze
        self.gallery = Gallery()
        self.model = Model()
        self.rivalry: Counter[int] = Counter()  # by id; see `twins.py`
        self._quality_sum = 0.0  # over sightings
        self._time_seen = self._time_missed = self._time_empty = 0.0

    @property
    def score(self) -> float:
        """Its sightings' mean quality, lowered for the time it was in sight but not found."""
        found = self._time_seen / (self._time_seen + self._time_missed)
        return float(self._quality_sum / self.sightings * found**0.5)

    def place_in(self, viewpoint: Viewpoint | None) -> Place | None:
        same_world = self.place and viewpoint and self.place.world_frame == viewpoint.world_frame
        return self.place if same_world else None

    def carry(self, shift: np.ndarray | None) -> None:
        """Move the outline along with the image."""
        if self.outline and shift is not None:
            self.outline = Outline(*_shifted(*self.outline, shift))

    def see(
        self, sighting: Sighting, selection: Selection, viewpoint: Viewpoint | None, now: Moment
    ) -> None:
        self.state, self.last_seen, self._time_empty = State.VISIBLE, now, 0.0
        self.is_stored = False
        self.sightings += 1
        self._quality_sum += sighting.quality
        self._time_seen += now.step
        self.outline = Outline(sighting.marks.astype(float), float(sighting.footprint.area))
        self.direction = now.gaze.at(sighting.marks.sum(axis=0) / len(sighting.marks))
        if len(self.rivalry) > MOST_RIVALS:
            del self.rivalry[next(iter(self.rivalry))]

        place, rate = sighting.place, max(1 / self.sightings, min(now.step / MEMORY, 0.5))
        is_sliver = sighting.is_cut_off and (not place or place.radius < SLIVER * self.radius)
        if is_sliver and self.sightings > FEWEST_SIGHTINGS:
            return  # It would be a poor thing to remember the object by.
        self.signature = np.sqrt((1 - rate) * self.signature**2 + rate * sighting.signature**2)
        self.sketch = self.sketch + rate * (sighting.sketch - self.sketch)
        if place and viewpoint:
            self.radius += (place.radius - self.radius) * (rate if self.radius else 1)
            self.place = place
            self.model.update(sighting, selection, viewpoint)

    def confirm(self, confirm_time: float) -> bool:
        """Become a candidate if the evidence is enough. True only the first time."""
        was_confirmed = self.is_confirmed
        self.is_confirmed |= (
            self.sightings >= FEWEST_SIGHTINGS
            and self._time_seen >= confirm_time - 1e-6
            and self.score >= (CONFIRM_SCORE if self.place else CONFIRM_SCORE_WITHOUT_DEPTH)
        )
        return self.is_confirmed and not was_confirmed

    def miss(self, in_sight: float, seen_through: float, now: Moment) -> bool:
        """Note a frame without it. True if that shows it to be gone."""
        if self.state is State.GONE:
            return False
        self._time_empty = self._time_empty + now.step if seen_through > GONE_SHARE else 0.0
        self._time_missed += now.step * (in_sight > IN_SIGHT_SHARE and not self._time_empty)
        self.state = State.GONE if self._time_empty >= GONE_TIME - 1e-6 else State.OUT_OF_VIEW
        return self.state is State.GONE

    def absorb(self, other: "Track", max_views: int) -> None:
        """Take in a track that turned out to follow the same object."""
        if other.last_seen.time > self.last_seen.time:
            self.state, self.last_seen, self.outline = other.state, other.last_seen, other.outline
            self.direction = other.direction
            self.is_stored, self._time_empty = other.is_stored, other._time_empty
            if other.place:
                self.place, self.radius, self.model = other.place, other.radius, other.model
        self.first_seen = min(self.first_seen, other.first_seen, key=lambda moment: moment.time)
        self.merged += [other.id, *other.merged]
        self.is_confirmed |= other.is_confirmed
        self.sightings += other.sightings
        self._quality_sum += other._quality_sum
        self._time_seen += other._time_seen
        self.gallery.absorb(other.gallery, max_views)
        other.has_ended = True

    def move_to_map(self, join: Join) -> bool:
        if not self.place or self.place.world_frame != join.younger:
            return False
        self.place = self.place.transformed(join.motion, join.older)
        self.model.transform(join.motion, join.older)
        return True

    def store_away(self) -> None:
        """Keep only what it takes to list the object and to know it again."""
        self.is_stored = True
        self.gallery.clear()
        self.model.coarsen()

    def as_candidate(self) -> Candidate:
        return Candidate(
            self.id,
            tuple(sorted(self.merged)),
            self.score,
            self.state,
            self.first_seen.stamp_ns,
            self.last_seen.stamp_ns,
            self.sightings,
            self.gallery.views,
            self.model.cloud,
        )


@kernel
def _shifted(marks: np.ndarray, area: float, shift: np.ndarray) -> tuple[np.ndarray, float]:
    """An outline after a 2x3 similarity."""
    moved = np.empty_like(marks)
    for index in range(len(marks)):
        for axis in range(2):
            turned = shift[axis, 0] * marks[index, 0] + shift[axis, 1] * marks[index, 1]
            moved[index, axis] = turned + shift[axis, 2]
    return moved, area * (shift[0, 0] ** 2 + shift[0, 1] ** 2)
