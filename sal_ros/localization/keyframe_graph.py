"""The graph of all cameras' and all visits' keyframes, and the corrections that move them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from sal_ros.data.keyframe import ENDED_PATH, NO_KEYFRAME, Edge, Keyframe
from sal_ros.geometry.map_correction import Discrepancy, MapCorrection
from sal_ros.geometry.poses import CoordinateFrame, Pose, moved_poses
from sal_ros.geometry.twists import motions_of, twist_of
from sal_ros.localization.pose_graph import spread

SHORTEST_EDGE = 0.05  # metres; even two keyframes at one place are aligned with some error
LOOK_AHEAD = 1.0  # metres; views are compared by their positions and by the points this far ahead
NEGLIGIBLE = 1e-4  # metres or radians of motion


class Columns(NamedTuple):
    """The graph as arrays, with a row for each keyframe in the order of the ids."""

    keyframes: list[Keyframe]
    ids: np.ndarray
    visits: np.ndarray
    paths: np.ndarray
    worlds: np.ndarray  # the names of the coordinate frames
    poses: np.ndarray  # Nx4x4
    lengths: sparse.csr_matrix  # of the edges, each of them once

    def view_distances(self, pose: Pose) -> np.ndarray:
        """Return the metres by which each view differs from a pose's; infinite in other worlds."""
        offsets = self.poses[:, :3] - pose.matrix[:3]
        starts, ends = offsets[..., 3], offsets[..., 3] + LOOK_AHEAD * offsets[..., 2]
        distances = np.linalg.norm(starts, axis=1) / 2 + np.linalg.norm(ends, axis=1)
        return np.where(self.worlds == pose.world.name, distances, np.inf)

    def nearest(self, pose: Pose, among: np.ndarray, count: int) -> list[Keyframe]:
        """Return up to `count` keyframes of the row mask `among`, the most similar view first."""
        distances = np.where(among, self.view_distances(pose), np.inf)
        rows = np.argsort(distances, kind="stable")[:count]
        return [self.keyframes[row] for row in rows[np.isfinite(distances[rows])]]


class KeyframeGraph:
    """Holds keyframes and edges. `visit` is the number of the visit that is running.

    Attributes:
        keyframes: All keyframes by id, the oldest first.
        unchecked: The frames of given poses in which earlier visits have left pictures that this
            visit has not yet recognised.
    """

    def __init__(
        self, keyframes: Sequence[Keyframe] = (), edges: Iterable[Edge] = (), visit: int = 1
    ) -> None:
        self.keyframes = {each.id: each.copy() for each in keyframes}
        self.visit = visit
        worlds = {each.pose.world for each in keyframes if each.picture}
        self.unchecked = {world for world in worlds if not world.is_estimated}
        self._neighbours: dict[int, dict[int, float]] = {id: {} for id in self.keyframes}
        self._last_id = max(self.keyframes, default=NO_KEYFRAME)
        self._successors: dict[int, int] = {}
        self._columns: Columns | None = None
        self._path_lengths: dict[int, np.ndarray] = {}
        for edge in edges:
            self.link(*edge)

    @property
    def edges(self) -> list[Edge]:
        """Each edge once, from the older keyframe to the younger."""
        return [
            Edge(id, other, length)
            for id, neighbours in self._neighbours.items()
            for other, length in neighbours.items()
            if id < other
        ]

    @property
    def columns(self) -> Columns:
        """The graph as arrays, which are valid until it changes."""
        if not self._columns:
            all_of_them = list(self.keyframes.values())
            facts = [(each.id, each.visit, each.path) for each in all_of_them]
            ids, visits, paths = np.array(facts, np.int64).reshape(-1, 3).T
            first, second, lengths = np.array(self.edges, float).reshape(-1, 3).T
            ends = np.searchsorted(ids, first), np.searchsorted(ids, second)
            self._columns = Columns(
                all_of_them,
                *(ids, visits, paths),
                np.array([each.pose.world.name for each in all_of_them], str),
                np.array([each.pose.matrix for each in all_of_them]).reshape(-1, 4, 4),
                sparse.csr_matrix((lengths, ends), (len(ids), len(ids))),
            )
        return self._columns

    def path_lengths(self, source: int) -> np.ndarray:
        """Return the metres along the edges from a keyframe to each row, or infinity."""
        if source not in self._path_lengths:
            row = np.searchsorted(self.columns.ids, source)
            self._path_lengths = {source: dijkstra(self.columns.lengths, False, row)}
        return self._path_lengths[source]

    def path_length(self, source: int, target: int) -> float:
        """Return the metres along the edges between two keyframes; infinite without a path."""
        if target not in self.keyframes:
            return np.inf
        return float(self.path_lengths(source)[np.searchsorted(self.columns.ids, target)])

    def add(self, stamp_ns: int, camera_name: str, pose: Pose, path: int) -> Keyframe:
        """Add a keyframe of this visit, as yet without edges or a picture."""
        id = self._last_id = self._last_id + 1
        self.keyframes[id] = Keyframe(id, self.visit, stamp_ns, camera_name, pose, path=path)
        self._neighbours[id] = {}
        self._invalidate()
        return self.keyframes[id]

    def set_pose(self, id: int, pose: Pose) -> None:
        """Refine the pose of a new keyframe, without moving what hangs on it."""
        self.keyframes[id].pose = pose
        self._invalidate()

    def link(self, first: int, second: int, length: float) -> None:
        """Add an edge, or shorten the one that is there."""
        if first != second:
            length = min(max(length, SHORTEST_EDGE), self._neighbours[first].get(second, np.inf))
            self._neighbours[first][second] = self._neighbours[second][first] = length
            self._invalidate()

    def are_linked(self, first: int, second: int) -> bool:
        """Return whether an edge joins two keyframes."""
        return second in self._neighbours.get(first, ())

    def drop(self, id: int, successor: int = NO_KEYFRAME) -> None:
        """Delete a keyframe, and hand its edges and all that hangs on it to a successor, if any."""
        dropped, heir = self.keyframes.pop(id), self.keyframes.get(successor)
        if heir and len(spots := dropped.footprint.spots):
            points = dropped.footprint.points(dropped.pose)
            heir.footprint = heir.footprint.with_spots(
                heir.pose, points, spots["visit"], spots["stamp_ns"]
            )
        for other, length in self._neighbours.pop(id).items():
            del self._neighbours[other][id]
            if successor:
                apart = self.keyframes[successor].pose.distance_to(self.keyframes[other].pose)
                self.link(successor, other, max(length, apart))
        heirs = self._successors
        heirs |= {old: successor for old, new in heirs.items() if new == id} | {id: successor}
        self._invalidate()

    def take_successors(self) -> dict[int, int]:
        """Return the successor of each keyframe that was dropped since the last call."""
        successors, self._successors = self._successors, {}
        return successors

    def end_path(self, path: int) -> None:
        """Declare that a camera's later frames do not follow its keyframes so far."""
        for keyframe in self.keyframes.values():
            keyframe.path = ENDED_PATH if keyframe.path == path else keyframe.path
        self._invalidate()

    def merge_worlds(self, discrepancy: Discrepancy) -> MapCorrection:
        """Move everything in the assumed pose's coordinate frame into that of the actual one."""
        everything = np.ones(len(self.keyframes), bool)
        return self.move_rigidly(discrepancy, everything)._replace(is_merge=True)

    def move_rigidly(self, discrepancy: Discrepancy, among: np.ndarray) -> MapCorrection:
        """Move the rows `among` by the whole discrepancy, and what hangs on no keyframe too."""
        ids = self.columns.ids[among & (self.columns.worlds == discrepancy.assumed.world.name)]
        motions = dict.fromkeys([NO_KEYFRAME, *ids.tolist()], discrepancy.motion)
        return self._move(discrepancy, motions)

    def deform(
        self, discrepancy: Discrepancy, shares: np.ndarray, is_free: np.ndarray
    ) -> MapCorrection:
        """Move each row by its share of a discrepancy, and optimise the rows that are free."""
        columns, pivot = self.columns, discrepancy.assumed.position
        is_here = columns.worlds == discrepancy.assumed.world.name
        moved = np.flatnonzero(shares * is_here * ~is_free)
        motions = {}
        if len(moved):
            is_connected = np.isfinite(dijkstra(columns.lengths, False, moved, min_only=True))
            twists = np.outer(shares * is_here * ~is_free, twist_of(discrepancy.motion, pivot))
            positions = columns.poses[:, :3, 3] - pivot
            twists = spread(positions, columns.lengths.tocoo(), twists, is_free & is_connected)
            rows = np.abs(twists).max(axis=1) > NEGLIGIBLE
            ids = columns.ids[rows].tolist()
            motions = dict(zip(ids, motions_of(twists[rows], pivot), strict=True)) if ids else {}
        return self._move(discrepancy, motions)

    def earlier_in(self, world: CoordinateFrame) -> np.ndarray:
        """Return a row mask of the earlier visits' keyframes in one coordinate frame."""
        return (self.columns.visits < self.visit) & (self.columns.worlds == world.name)

    def _move(self, discrepancy: Discrepancy, motions: dict[int, np.ndarray]) -> MapCorrection:
        world, target = discrepancy.assumed.world, discrepancy.actual.world
        for id in motions.keys() - {NO_KEYFRAME}:
            keyframe, edges = self.keyframes[id], self._neighbours[id]
            keyframe.pose = Pose(moved_poses(motions[id], keyframe.pose.matrix), target)
            if discrepancy.scale != 1:
                keyframe.picture = keyframe.picture and keyframe.picture.scaled(discrepancy.scale)
                edges.update({other: discrepancy.scale * edges[other] for other in edges})
        self._invalidate()
        return MapCorrection(world, target, motions, discrepancy.length)

    def _invalidate(self) -> None:
        self._columns, self._path_lengths = None, {}
