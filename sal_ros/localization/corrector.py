"""Decides which keyframes give way when two poses of one camera disagree, and moves them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sal_ros.data.keyframe import ENDED_PATH
from sal_ros.geometry.map_correction import Discrepancy, MapCorrection, Recognition
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.localization.given_poses import Gap, Jump
from sal_ros.localization.keyframe_search import KeyframeSearch

TRUSTED_DRIFT = 0.1  # metres; a loop closure that disagrees less with given poses moves nothing
ALIGNMENT_ERROR = 0.01  # metres; a smaller discrepancy with a keyframe may be ICP's own


class Corrected(NamedTuple):
    """What a correction has moved."""

    map: MapCorrection | None = None
    camera: Discrepancy | None = None  # by which the camera's latest pose has to move
    drift: Discrepancy | None = None  # by which the past has moved, to suit drifting given poses


class Corrector:
    """Corrects the graph on behalf of one camera. Other running cameras' keyframes stay put."""

    def __init__(self, search: KeyframeSearch, world_numbers: Iterator[int]) -> None:
        self._search, self._graph, self._world_numbers = search, search.graph, world_numbers
        self._has_drifted = False  # A loop has shown that the given poses drift.

    def recognize(self, recognition: Recognition, is_given: bool) -> Corrected:
        """Close a loop, or join two coordinate frames. If the pose `is_given`, it stays."""
        graph, (discrepancy, known) = self._graph, recognition
        if discrepancy.assumed.world != discrepancy.actual.world:
            corrected = self._merge(discrepancy)
        elif is_given:
            corrected = self._move_past(discrepancy.reversed, known)
        else:
            corrected = self._move_present(discrepancy, known)
        ends = [graph.keyframes.get(id) for id in (self._search.current, known)]
        if ends[0] and ends[1] and ends[0].pose.world == ends[1].pose.world:
            graph.link(ends[0].id, known, ends[0].pose.distance_to(ends[1].pose))
            if ends[1].visit < graph.visit:
                graph.unchecked.discard(discrepancy.actual.world)
        return corrected

    def follow_given(self, explanation: Gap | Jump) -> Corrected:
        """Move the camera's keyframes to suit the given poses. Linked earlier ones follow."""
        graph, discrepancy, is_own = self._graph, explanation.discrepancy, self._search.is_own
        if discrepancy.assumed.world != discrepancy.actual.world:
            return Corrected(graph.merge_worlds(discrepancy), discrepancy)
        ids, is_free = graph.columns.ids, graph.columns.paths == ENDED_PATH
        if isinstance(explanation, Gap):
            is_new = is_own & (ids > explanation.start)
            shares = 1.0 * (is_new & ((ids > explanation.end) | (ids == self._search.current)))
            is_free |= is_new & (shares == 0)
        else:
            lengths = self._search.path_lengths
            is_own = is_own & np.isfinite(lengths)
            since = lengths[is_own & (ids >= explanation.start)][:1].sum()
            shares = np.zeros(len(ids))
            shares[is_own] = np.maximum(1 - lengths[is_own] / max(since, explanation.least_path), 0)
        return Corrected(graph.deform(discrepancy, shares, is_free), discrepancy)

    def set_earlier_apart(self, pose: Pose) -> Corrected:
        """Give what earlier visits have left in a pose's world a coordinate frame of its own."""
        apart = Pose(pose.matrix, CoordinateFrame.estimated(next(self._world_numbers)))
        self._graph.unchecked.discard(pose.world)
        earlier = self._graph.earlier_in(pose.world)
        return Corrected(self._graph.move_rigidly(Discrepancy(pose, apart), earlier))

    def _merge(self, discrepancy: Discrepancy) -> Corrected:
        """A frame of given poses is kept, or else a metric one, or else the older one."""
        ours, theirs = (
            (not each.world.is_metric, each.world.number or 0) for each in discrepancy[:2]
        )
        merging = discrepancy.reversed if ours <= theirs else discrepancy
        return Corrected(self._graph.merge_worlds(merging), merging)

    def _move_past(self, discrepancy: Discrepancy, known: int) -> Corrected:
        """The pose is given, so the known place moves to where the camera now sees it."""
        graph, world = self._graph, discrepancy.assumed.world
        columns, is_own = graph.columns, self._search.is_own
        is_known, is_ended = columns.ids == known, columns.paths == ENDED_PATH
        if discrepancy.length < ALIGNMENT_ERROR:
            return Corrected()
        if world in graph.unchecked and (is_known & graph.earlier_in(world)).any():
            return Corrected(graph.move_rigidly(discrepancy, graph.earlier_in(world)))
        self._has_drifted |= discrepancy.length >= TRUSTED_DRIFT and (is_known & is_own).any()
        if discrepancy.length < TRUSTED_DRIFT and not self._has_drifted:
            is_moved = is_known & is_ended
            return Corrected(graph.deform(discrepancy, 1.0 * is_moved, is_ended & ~is_known))
        is_free = (is_own | is_ended) & ~is_known & (columns.ids != self._search.current)
        drift = discrepancy if discrepancy.length >= TRUSTED_DRIFT else None
        return Corrected(graph.deform(discrepancy, 1.0 * is_known, is_free), drift=drift)

    def _move_present(self, discrepancy: Discrepancy, known: int) -> Corrected:
        """The pose is our own estimate, so the path since the known place gives way."""
        if discrepancy.length < ALIGNMENT_ERROR:
            return Corrected()
        columns = self._graph.columns
        is_current = columns.ids == self._search.current
        is_free = self._search.is_own & (columns.worlds == discrepancy.assumed.world.name)
        is_first = columns.ids == columns.ids[columns.worlds == discrepancy.assumed.world.name][0]
        is_free &= ~(is_current | is_first | (columns.ids == known))
        return Corrected(self._graph.deform(discrepancy, 1.0 * is_current, is_free), discrepancy)
