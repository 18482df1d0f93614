"""Finds table legs, which the per-frame models take for bottles, not seeing the top above."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import Observation
from sal_ros.geometry.box import Supports, transform


class LegRules(NamedTuple):
    """Thresholds for telling a table leg from an object. Lengths are in metres."""

    thickest: float = 0.035  # the RMS distance of its points from its axis
    # A leg's standard deviation along its axis is at least this many times its thickness.
    slimness: float = 1.5
    clearance: float = 0.1  # the least distance of its centre below the highest level plane
    table_height: float = 0.55  # What stands on a level nearer to the top is on a shelf.
    foot: float = 0.05  # the most distance between its lower end and the level that it stands on
    on_top: float = 0.02  # tolerance within which depth confirms a table top above it


LEGS = LegRules()


def find_legs(seen: Observation) -> np.ndarray:
    """Return a mask of the detections that are thin, upright, and may be under a table top."""
    is_leg = np.zeros(len(seen.detections), bool)
    supports = seen.detections[0].supports if seen.detections else None
    if not (supports and len(supports.levels) and (pose := seen.located.depth_pose)):
        return is_leg
    heights = transform(pose.inverse, seen.places.centers) @ supports.up
    is_low = heights < supports.levels.max() - LEGS.clearance
    for index in np.flatnonzero(is_low & seen.places.is_placed).tolist():
        is_leg[index] = _is_leg(seen.detections[index].points, supports, seen.located)
    return is_leg


def _is_leg(points: np.ndarray, supports: Supports, located: LocatedFrame) -> bool:
    assert located.pose
    up, levels = supports
    center, heights = points.mean(axis=0), points @ up
    thickness = np.sqrt(max(points.var(axis=0).sum() - heights.var(), 0))
    if thickness > min(LEGS.thickest, heights.std() / LEGS.slimness):
        return False
    tops = levels[levels > heights.max()]
    feet = levels[np.abs(levels - heights.min()) < LEGS.foot]
    tops = tops[tops > feet.max(initial=-np.inf) + LEGS.table_height]
    above = center + (tops - heights.mean())[:, None] * up
    cells, gaps = located.visibility(transform(located.pose.matrix, above))
    is_top = located.grid.measured.ravel()[cells] & (np.abs(gaps) < LEGS.on_top)
    return bool((is_top | (cells < 0)).any())
