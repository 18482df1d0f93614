"""One object followed through frames."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from sal_ros.config import TrackingConfig
from sal_ros.tracking.candidate import Candidate, State
from sal_ros.tracking.model import Model
from sal_ros.tracking.motion import Viewpoint
from sal_ros.tracking.sighting import Place, Sighting
from sal_ros.tracking.views import Gallery

FEWEST_SIGHTINGS = 3
CONFIRM_SCORE = 0.6
MEMORY = 1.0  # seconds over which size and colours follow the sightings
GONE_SHARE = 0.7  # of its marks that depth must see through
GONE_TIME = 0.4  # seconds


class Moment(NamedTuple):
    stamp_ns: int
    time: float  # seconds on a clock that never runs backwards
    step: float  # seconds since the last frame


class Outline(NamedTuple):
    """A mask in the image, for when there is no place in the world."""

    marks: np.ndarray  # MARKSx2 cells
    area: float  # cells


class Track:
    def __init__(self, id: int, sighting: Sighting, now: Moment, config: TrackingConfig) -> None:
        self.id = id
        self.merged: list[int] = []
        self.is_confirmed = False
        self.state = State.VISIBLE
        self.first_seen = self.last_seen = now
        self.sightings = 0
        self.signature = sighting.signature
        self.place: Place | None = None
        self.radius = 0.0  # metres
        self.outline: Outline | None = None
        self.gallery = Gallery(config.max_views)
        self.model = Model()
        self.twins: Counter[int] = Counter()  # by id: frames as one sighting, less frames as two
        self._config = config
        self._score_sum = 0.0  # over sightings
        self._time_seen = self._time_missed = self._time_empty = 0.0

    @property
    def score(self) -> float:
        """The mean of its sightings' scores, lowered for the time it was in sight but not found."""
        found = self._time_seen / (self._time_seen + self._time_missed)
        return self._score_sum / self.sightings * found**0.5

    def place_in(self, viewpoint: Viewpoint | None) -> Place | None:
        same_world = self.place and viewpoint and self.place.world_frame == viewpoint.world_frame
        return self.place if same_world else None

    def carry(self, shift: np.ndarray | None) -> None:
        """Move the outline along with the image."""
        if self.outline and shift is not None:
            zoom = shift[0, 0] ** 2 + shift[0, 1] ** 2
            marks = self.outline.marks @ shift[:, :2].T + shift[:, 2]
            self.outline = Outline(marks, self.outline.area * zoom)

    def see(self, sighting: Sighting, now: Moment) -> None:
        self.state, self.last_seen, self._time_empty = State.VISIBLE, now, 0.0
        self.sightings += 1
        self._score_sum += sighting.score
        self._time_seen += now.step
        rate = max(1 / self.sightings, min(now.step / MEMORY, 0.5))
        self.signature = np.sqrt((1 - rate) * self.signature**2 + rate * sighting.signature**2)
        self.outline = Outline(sighting.marks.astype(float), sighting.footprint.area)
        # The sliver left at the image's rim would be a poor thing to remember it by.
        is_sliver = sighting.is_cut_off and (
            not sighting.place or sighting.place.radius < 0.8 * self.radius
        )
        if not is_sliver and sighting.place:
            self.radius += (sighting.place.radius - self.radius) * (rate if self.radius else 1)
            self.place = sighting.place
        self.is_confirmed |= (
            self.sightings >= FEWEST_SIGHTINGS
            and self._time_seen >= self._config.confirm_time - 1e-6
            and self.score >= CONFIRM_SCORE
        )

    def miss(self, in_sight: float, seen_through: float, now: Moment) -> None:
        self._time_empty = self._time_empty + now.step if seen_through > GONE_SHARE else 0.0
        if self._time_empty >= GONE_TIME:
            self.state = State.GONE
        elif self.state is not State.GONE:
            self.state = State.OUT_OF_VIEW
            self._time_missed += now.step * (in_sight > 0.8)

    def is_stale(self, now: Moment) -> bool:
        return not self.is_confirmed and now.time - self.last_seen.time > self._config.forget_time

    def absorb(self, other: "Track") -> None:
        """Take in a track that turned out to follow the same object."""
        if other.last_seen.time > self.last_seen.time:
            self.state, self.last_seen, self.outline = other.state, other.last_seen, other.outline
            self.place, self.radius, self.model = other.place, other.radius, other.model
        self.first_seen = min(self.first_seen, other.first_seen, key=lambda moment: moment.time)
        self.merged += [other.id, *other.merged]
        self.is_confirmed |= other.is_confirmed
        self.sightings += other.sightings
        self._score_sum += other._score_sum
        self._time_seen += other._time_seen
        self.gallery.absorb(other.gallery)

    def as_candidate(self) -> Candidate:
        return Candidate(
            self.id,
            tuple(sorted(self.merged)),
            self.score,
            self.state,
            self.first_seen.stamp_ns,
            self.last_seen.stamp_ns,
            self.sightings,
            self.gallery.views(self.id),
            self.model.cloud,
        )
