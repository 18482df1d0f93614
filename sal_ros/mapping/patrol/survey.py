"""A snapshot of where the robot has stood and what it has looked at, and the grid made from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sal_ros.data.candidate import Candidate
from sal_ros.data.footprint import SPOT, VOXEL
from sal_ros.data.keyframe import Keyframe
from sal_ros.errors import InputError
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.mapping.patrol.goals import Goal, Mounts, Sight, goals_of, sight_of
from sal_ros.mapping.scene.level_patches import level_axes
from sal_ros.mapping.scene.surface_layout import SurfaceLayout

UPRIGHT = math.cos(math.radians(10))  # A frame whose z axis is this near to up is taken as level.
MOST_CELLS = 4_000_000  # of the grid, which is 400 m square; a larger map gets larger cells


class Stop(NamedTuple):
    """A camera's pose and mount at a moment when the robot stood."""

    pose: Pose
    mount: np.ndarray | None
    stamp_ns: int


class Spots(NamedTuple):
    """The points of all footprints, with a row each."""

    points: np.ndarray  # Nx3, in the world
    stamps: np.ndarray  # nanoseconds
    is_of_this_round: np.ndarray
    keyframes: np.ndarray  # indices into `Survey.keyframes`


@dataclass(frozen=True, eq=False)
class Coverage:
    """A level grid of how long ago the cameras last looked at each place.

    Attributes:
        frame_id: The name of the coordinate frame that `origin` is in.
        origin: The 4x4 pose of the corner of the first cell. Columns run along x and rows along y.
        resolution: The side of a cell, in metres.
        ages: The seconds from the last look at each cell to the latest frame. They are NaN where
            no camera has looked, and infinite where the look was stamped by an unrelated clock.
    """

    frame_id: str
    origin: np.ndarray
    resolution: float
    ages: np.ndarray = field(repr=False)


@dataclass(frozen=True, eq=False)
class Survey:
    """What is known of the robot's rounds in one coordinate frame. Any thread may ask it."""

    frame_id: str
    visit: int
    keyframes: Sequence[Keyframe]
    layout: SurfaceLayout  # of all coordinate frames
    mounts: Mounts
    stops: Sequence[Stop]  # of this round
    latest: Stop | None  # where the robot is, in any coordinate frame
    start_ns: int | None  # the stamp of this round's first frame

    def goal(self, candidate: Candidate) -> Goal:
        """Return where the robot has to go to see a candidate, or raise InputError."""
        if not CoordinateFrame.named(self.frame_id).is_metric:
            raise InputError("The map has no scale, so it gives no goals. Give poses, or depth.")
        if not (sight := sight_of(candidate, self.frame_id)):
            raise InputError(
                f"The candidate {candidate.id} has not been seen from a known pose in "
                f"{self.frame_id!r}. Let the camera see it while poses come."
            )
        return self.goals([sight])[0]

    def goals(self, sights: Sequence[Sight]) -> list[Goal]:
        """Return the goal for each sight."""
        return goals_of(sights, self.mounts, self.frame_id, self.up)

    def coverage(self) -> Coverage:
        """Return the grid of all that has been looked at. It has no cells if nothing has."""
        axes, origin, spots = level_axes(self.up), np.eye(4), self.spots
        origin[:3, :3] = np.vstack([axes, self.up]).T
        if not len(spots.points):
            return Coverage(self.frame_id, origin, VOXEL, np.zeros((0, 0)))
        places = axes @ spots.points.T
        spans = np.ptp(places, axis=1) / VOXEL + 2
        side = VOXEL * math.ceil(max(math.sqrt(spans.prod() / MOST_CELLS), spans.max() / 10_000))
        cells = np.rint(places / side).astype(np.int64)
        first = cells.min(axis=1)
        columns, rows = cells - first[:, None]
        origin[:3, 3] = side * (first - 0.5) @ axes
        ages = self.ages(spots.stamps, spots.is_of_this_round)
        oldest_first = np.argsort(-ages, kind="stable")
        grid = np.full((rows.max() + 1, columns.max() + 1), np.nan)
        grid[rows[oldest_first], columns[oldest_first]] = ages[oldest_first]
        return Coverage(self.frame_id, origin, side, grid)

    def ages(self, stamps: np.ndarray, is_of_this_round: np.ndarray) -> np.ndarray:
        """Return the seconds from some stamps to the latest frame, or infinity if unknown.

        An earlier round's stamp that is not before this round's start comes from another clock.
        """
        if not self.latest:
            return np.full(len(stamps), np.inf)
        now = self.latest.stamp_ns
        start = now if self.start_ns is None else self.start_ns
        ages = np.maximum(now - stamps, 0) / 1e9  # Another camera's frame may be a little newer.
        return np.where(is_of_this_round | (stamps <= start), ages, np.inf)

    @cached_property
    def up(self) -> np.ndarray:
        """The unit vector against gravity: the z axis, unless the surfaces say otherwise."""
        z = np.array([0.0, 0.0, 1.0])
        ups = [each.up for each in self.layout.patches if each.frame_id == self.frame_id]
        middle = np.median(ups or [z], axis=0)
        length = np.linalg.norm(middle)
        return z if middle[2] >= UPRIGHT * length else middle / length

    @cached_property
    def spots(self) -> Spots:
        """All that the cameras have looked at, in this round and in earlier ones."""
        parts = [each.footprint.spots for each in self.keyframes]
        # Joining bytes is far quicker than concatenating thousands of arrays of records.
        spots = np.frombuffer(b"".join(each.tobytes() for each in parts), SPOT)
        points = (each.footprint.points(each.pose) for each in self.keyframes)
        return Spots(
            np.vstack([np.empty((0, 3)), *points]),
            spots["stamp_ns"],
            spots["visit"] == self.visit,
            np.repeat(np.arange(len(parts)), np.array([*map(len, parts)], int)),
        )
