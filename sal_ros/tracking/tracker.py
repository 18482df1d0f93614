"""The tracks' lives: begun, continued, merged, confirmed and stored away."""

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
from sal_ros.tracking.echoes import echoes
from sal_ros.tracking.forecast import Forecast, make_forecast
from sal_ros.tracking.gaze import Gaze
from sal_ros.tracking.landmarks import join_by_objects
from sal_ros.tracking.motion import Flow, Motion, Viewpoint
from sal_ros.tracking.odometry import Join
from sal_ros.tracking.returns import same_object_at_another_time
from sal_ros.tracking.roster import Roster
from sal_ros.tracking.sighting import Sighting, describe_objects
from sal_ros.tracking.track import Moment, Track
from sal_ros.tracking.twins import find_twins

LONGEST_STEP = 0.25  # seconds; a longer gap between frames is no more evidence than this
OUTLINE_TIME = 3.0  # seconds for which an unseen candidate is carried along with the image
NEW_TRACK_AFFINITY = 0.5
SECOND_LOOK = 8  # sightings between searches for a look-alike, as a track's looks settle


class Match(NamedTuple):
    track: Track
    sighting: Sighting
    affinity: float


class Tracker:
    """Each frame takes `echoes`, `forecast`, `update`, `collect_views` and `retire`, in turn."""

    def __init__(self, config: Config, ids: Iterator[int]) -> None:
        self.config = config
        self._ids = ids
        self._roster = Roster()
        self._recent: list[Track] = []  # confirmed or not
        self._now: Moment | None = None
        self._viewpoint: Viewpoint | None = None
        self._matches: list[Match] = []
        self._has_news = False
        self._last_cells: np.ndarray | None = None
        self._gaze = Gaze()

    def candidates(self) -> list[Candidate]:
        found = [track.as_candidate() for track in self._roster.tracks]
        return sorted(found, key=lambda candidate: -candidate.score)

    def echoes(self, segmentation: Segmentation, flow: Flow) -> np.ndarray:
        return echoes(self._last_cells, flow.shift, segmentation)

    def forecast(self, segmentation: Segmentation, motion: Motion) -> Forecast:
        self._viewpoint = motion.viewpoint
        self._gaze = self._gaze.moved(motion.shift, segmentation.patches.shape)
        if motion.join:
            self.apply(motion.join)
        for track in self._recent:
            track.carry(motion.shift)
        in_view = self._roster.in_view(motion.viewpoint) if motion.viewpoint else []
        return make_forecast(
            list(dict.fromkeys(self._recent + in_view)), segmentation, motion.viewpoint
        )

    def update(
        self, forecast: Forecast, selection: Selection, qualities: np.ndarray, frame: Frame
    ) -> list[int]:
        """Give each of the frame's objects to a track, and return their ids."""
        now, tracks = self._tick(frame), forecast.tracks
        sightings = describe_objects(selection, qualities, self._viewpoint)
        affinity = affinities(forecast, selection, sightings, self._viewpoint)
        rows = assign(affinity, forecast)
        self._matches = [
            Match(tracks[rows[column]], sighting, affinity[rows[column], column])
            if column in rows
            else Match(Track(next(self._ids), sighting, now), sighting, NEW_TRACK_AFFINITY)
            for column, sighting in enumerate(sightings)
        ]
        seen = [match.track for match in self._matches]
        changed = []  # just confirmed or gone, or due for a second look
        for track, sighting, _ in self._matches:
            track.see(sighting, selection, self._viewpoint, now)
            is_due = track.is_confirmed and track.sightings % SECOND_LOOK == 0
            if track.confirm(self.config.tracking.confirm_time) or is_due:
                changed.append(track)
            if track.is_confirmed:
                self._roster.refresh(track)
        for row in sorted(set(range(len(tracks))) - set(rows.values())):
            if tracks[row].miss(forecast.in_sight[row], forecast.seen_through[row], now):
                changed.append(tracks[row])

        self._recent = [
            track for track in dict.fromkeys(self._recent + seen) if self._is_recent(track, now)
        ]
        for pair in find_twins(tracks, seen, affinity):
            self._merge(*pair)
        for track in (track for track in changed if track.is_confirmed):
            if other := same_object_at_another_time(track, self._roster):
                self._merge(track, other)
        self._has_news, self._last_cells = bool(changed), selection.cells
        return [match.track.id for match in self._matches]

    def collect_views(self, proposals: list[Proposal], frame: Frame) -> list[View]:
        """Offer each object to its track's gallery, and return the views worth announcing."""
        objects = {proposal.id: proposal for proposal in proposals}
        news = []
        for track, sighting, affinity in self._matches:
            # A mask that breaks with its track's history is more likely a part or a clump.
            quality = float(sighting.clarity * sighting.quality * affinity**0.5)
            track.gallery.offer(
                quality, sighting, objects[track.id], frame, self.config.tracking.max_views
            )
            if track.is_confirmed and (view := track.gallery.news(track.id)):
                news.append(view)
        return news

    def retire(self) -> list[Candidate]:
        """If too many candidates hold views and clouds, take those of the longest unseen."""
        limits, retired = self.config.tracking, []
        for track in self._roster.longest_unseen(is_stored=False, beyond=limits.max_candidates):
            if track not in self._recent:
                retired.append(track.as_candidate())
                track.store_away()
                self._roster.refresh(track)
        for track in self._roster.longest_unseen(is_stored=True, beyond=limits.max_stored):
            self._roster.remove(track)
        return retired

    def find_join(self) -> Join | None:
        """Whether the last frame's objects show that its map is an earlier one."""
        if not (self._viewpoint and self._has_news):
            return None
        visible = [match.track for match in self._matches]
        return join_by_objects(visible, self._roster, self._viewpoint.world_frame)

    def apply(self, join: Join) -> None:
        for track in dict.fromkeys(self._recent + self._roster.tracks):
            if track.move_to_map(join) and track.is_confirmed:
                self._roster.refresh(track)

    def _tick(self, frame: Frame) -> Moment:
        assert frame.stamp_ns is not None
        last = self._now
        gap = (frame.stamp_ns - last.stamp_ns) / 1e9 if last else 0
        gap = gap if gap > 0 else 1 / self.config.fps
        self._now = Moment(
            frame.stamp_ns, last.time + gap if last else 0, min(gap, LONGEST_STEP), self._gaze
        )
        return self._now

    def _is_recent(self, track: Track, now: Moment) -> bool:
        patience = OUTLINE_TIME if track.is_confirmed else self.config.tracking.forget_time
        if now.time - track.last_seen.time > patience:
            track.outline = None
        return track.outline is not None

    def _merge(self, first: Track, second: Track) -> None:
        if first.has_ended or second.has_ended:
            return
        # A candidate's id is already known to users, so it outranks an older track's.
        kept, ended = sorted([first, second], key=lambda track: (not track.is_confirmed, track.id))
        kept.absorb(ended, self.config.tracking.max_views)
        self._roster.remove(ended)
        if kept.is_confirmed:
            self._roster.refresh(kept)
        self._recent = list(
            dict.fromkeys(kept if track is ended else track for track in self._recent)
        )
        self._matches = [m._replace(track=kept) if m.track is ended else m for m in self._matches]
