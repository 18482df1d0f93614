"""The tracks' lives: begun, continued, merged, confirmed and retired."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sal_ros.config import Config
from sal_ros.frame import Frame
from sal_ros.proposals.proposal import Proposal
from sal_ros.proposals.selection import Selection
from sal_ros.segmentation.segment import Segmentation
from sal_ros.tracking.association import affinities, assign
from sal_ros.tracking.candidate import Candidate, View
from sal_ros.tracking.forecast import Forecast, make_forecast
from sal_ros.tracking.motion import Motion, Viewpoint
from sal_ros.tracking.sighting import Sighting, describe_objects
from sal_ros.tracking.track import Moment, Track

LONGEST_STEP = 0.25  # seconds; a longer gap between frames is no more evidence than this
TWIN_AFFINITY = 0.45
TWIN_FRAMES = 3


class Match(NamedTuple):
    track: Track
    sighting: Sighting
    affinity: float


class Tracker:
    """Each frame takes `forecast`, `update` and `collect_views`, in that order."""

    def __init__(self, config: Config, ids: Iterator[int]) -> None:
        self.config = config
        self._ids = ids
        self._tracks: list[Track] = []
        self._now: Moment | None = None
        self._viewpoint: Viewpoint | None = None
        self._matches: list[Match] = []

    def candidates(self) -> list[Candidate]:
        found = [track.as_candidate() for track in self._tracks if track.is_confirmed]
        return sorted(found, key=lambda candidate: -candidate.score)

    def forecast(self, segmentation: Segmentation, motion: Motion) -> Forecast:
        self._viewpoint = motion.viewpoint
        for track in self._tracks:
            track.carry(motion.shift)
        return make_forecast(self._tracks.copy(), segmentation, motion.viewpoint)

    def update(
        self, forecast: Forecast, selection: Selection, scores: np.ndarray, frame: Frame
    ) -> list[int]:
        """Give each of the frame's objects to a track, and return their ids."""
        now = self._tick(frame)
        sightings = describe_objects(selection, scores, self._viewpoint)
        affinity = affinities(forecast, selection, sightings, self._viewpoint)
        rows = assign(affinity, forecast)
        self._matches = []
        for column, sighting in enumerate(sightings):
            if column in rows:
                match = Match(
                    forecast.tracks[rows[column]], sighting, affinity[rows[column], column]
                )
            else:
                match = Match(
                    Track(next(self._ids), sighting, now, self.config.tracking), sighting, 0.5
                )
                self._tracks.append(match.track)
            match.track.see(sighting, now)
            # A sighting that its track would not take as its place is a sliver, or has no depth.
            if self._viewpoint and match.track.place is sighting.place:
                match.track.model.update(sighting, selection, self._viewpoint)
            self._matches.append(match)
        for row in set(range(len(forecast.tracks))) - set(rows.values()):
            forecast.tracks[row].miss(forecast.in_sight[row], forecast.seen_through[row], now)
        self._merge_twins(forecast.tracks, affinity, now)
        self._tracks = [track for track in self._tracks if not track.is_stale(now)]
        return [match.track.id for match in self._matches]

    def collect_views(self, proposals: list[Proposal], frame: Frame) -> list[View]:
        """Offer each object to its track's gallery, and return the views worth announcing."""
        objects = {proposal.id: proposal for proposal in proposals}
        news = []
        for track, sighting, affinity in self._matches:
            # A mask that breaks with its track's history is more likely a part or a clump.
            quality = float(sighting.clarity * sighting.score * affinity**0.5)
            track.gallery.offer(quality, sighting, objects[track.id], frame)
            if track.is_confirmed and (view := track.gallery.news(track.id)):
                news.append(view)
        return news

    def retire(self) -> list[Candidate]:
        """Let go of the candidates unseen for longest, if there are too many."""
        confirmed = [track for track in self._tracks if track.is_confirmed]
        excess = max(len(confirmed) - self.config.tracking.max_candidates, 0)
        leaving = sorted(confirmed, key=lambda track: track.last_seen.time)[:excess]
        for track in leaving:
            self._tracks.remove(track)
        return [track.as_candidate() for track in leaving]

    def _tick(self, frame: Frame) -> Moment:
        assert frame.stamp_ns is not None
        last = self._now
        gap = (frame.stamp_ns - last.stamp_ns) / 1e9 if last else 0
        gap = gap if gap > 0 else 1 / self.config.fps
        self._now = Moment(frame.stamp_ns, last.time + gap if last else 0, min(gap, LONGEST_STEP))
        return self._now

    def _merge_twins(self, known: list[Track], affinity: np.ndarray, now: Moment) -> None:
        """Tracks that keep claiming one sighting, and seldom have one each, follow one object."""
        for row, column in np.argwhere(affinity > TWIN_AFFINITY / 2):
            rival, (winner, sighting, strength) = known[row], self._matches[column]
            if rival is winner or rival not in self._tracks:
                continue
            elder, younger = sorted([rival, winner], key=lambda track: track.id)
            if rival.last_seen == now:
                younger.twins[elder.id] = max(younger.twins[elder.id] - 1, -10 * TWIN_FRAMES)
            elif affinity[row, column] > TWIN_AFFINITY:
                younger.twins[elder.id] += 1
                if younger.twins[elder.id] >= TWIN_FRAMES:
                    # A candidate's id is already known to users, so it outranks an older track's.
                    kept, ended = sorted([elder, younger], key=lambda track: not track.is_confirmed)
                    kept.absorb(ended)
                    self._tracks.remove(ended)
                    self._matches[column] = Match(kept, sighting, strength)
