"""Measures how far an object that a person touches has moved against its surroundings.

A hand that passes over a resting object drags the optical flow along and cuts into the mask, but
the mask stays within the place that it had. A mask that slips onto a neighbour leaves that place,
but the flow stands still. So an object has moved only as far as both agree.
"""

from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import Detection
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import Observation


class HandlingRules(NamedTuple):
    """Thresholds for deciding that a person has picked up an object, or left it."""

    least_contact: float = 0.05  # share of the outline that lies beside a person
    least_shift: float = 1.0  # the object's radii by which it has to move in the hand
    least_time: float = 0.5  # seconds for which a hold or a release has to last
    lost_time: float = 2.0  # seconds out of sight after which a carry ends


HANDLING = HandlingRules()
LONGEST_STEP = 0.75  # the share of `least_shift` that one frame may contribute
SURROUNDINGS = 2.0  # the distance at which the background is sampled, in the object's half-lengths


class Extent(NamedTuple):
    """The space that an object takes up: in metres in the world, or else in cells in the image."""

    points: np.ndarray  # Nx3 or Nx2
    radius: float
    world: str | None  # None for the image

    @classmethod
    def of(cls, seen: Observation, index: int) -> "Extent":
        """Return the extent of one of a frame's detections."""
        places, detection = seen.places, seen.detections[index]
        if (pose := seen.located.pose) and places.is_placed[index]:
            return cls(places.samples[index], float(places.radii[index]), pose.world.name)
        return cls(detection.samples.astype(float), float(np.sqrt(detection.area / np.pi)), None)

    def following(self, image_motion: np.ndarray | None) -> "Extent":
        """Return where a resting object lies after the image has made a 2x3 motion."""
        if self.world or image_motion is None:
            return self
        return self._replace(points=self.points @ image_motion[:, :2].T + image_motion[:, 2])

    def shifted(self, shift: np.ndarray) -> "Extent":
        """Return the extent moved by a vector."""
        return self._replace(points=self.points + shift)

    def shift_from(self, earlier: "Extent") -> np.ndarray:
        """Return the shift that opposite sides share. Hiding a part moves only one side."""
        low, high = self._bounds() - earlier._bounds()
        return np.clip(0, np.minimum(low, high), np.maximum(low, high))

    def reach_beyond(self, earlier: "Extent") -> float:
        """Return how far the object sticks out of an earlier extent."""
        low, high = self._bounds() - earlier._bounds()
        return float(np.linalg.norm(np.maximum(np.maximum(-low, high), 0)))

    def _bounds(self) -> np.ndarray:
        return np.sort(self.points, axis=0)[[1, -2]]  # The outermost may be a stray depth.


class Travel:
    """The way that one object has made since it rested, as one camera sees it."""

    def __init__(self, extent: Extent) -> None:
        self._last = extent
        self.restart()

    @property
    def distance(self) -> float:
        """The distance from the resting place, in the object's radii."""
        agreed = min(float(np.linalg.norm(self._shift)), self._last.reach_beyond(self._rest))
        return agreed / max(self._rest.radius, self._last.radius, 1e-6)

    def restart(self) -> None:
        """Take the latest sighting for the resting place."""
        self._rest, self._shift = self._last, np.zeros(self._last.points.shape[1])

    def advance(self, located: LocatedFrame) -> None:
        """Follow the camera to its next frame."""
        self._rest = self._rest.following(located.image_motion)
        self._last = self._last.following(located.image_motion)

    def add(self, seen: Observation, index: int) -> None:
        """Take in the object's detection in the frame of the last `advance`."""
        extent, located = Extent.of(seen, index), seen.located
        last, self._last = self._last, extent
        is_unrelated = located.corrections if extent.world else located.image_motion is None
        if is_unrelated or extent.world != last.world:
            self.restart()
            return
        step = extent.shift_from(last)
        if not extent.world and (flows := _flows(seen.detections[index], located)) is not None:
            inside, around = flows
            # An arm may fill the surroundings, so only what the object shares of it is parallax.
            parallax = around * np.clip(inside @ around / (around @ around + 1e-6), 0, 1)
            self._rest, step = self._rest.shifted(parallax), inside - parallax
        # A single jump may be a wrong match, so it never suffices.
        longest = LONGEST_STEP * HANDLING.least_shift * max(extent.radius, self._rest.radius)
        self._shift += step * min(longest / (np.linalg.norm(step) + 1e-9), 1)


def is_touched(detection: Detection) -> bool:
    """Return whether a person borders on the detection."""
    return detection.contact > HANDLING.least_contact


def _flows(detection: Detection, located: LocatedFrame) -> np.ndarray | None:
    """Return the median flows on and around a detection, beyond the whole image's motion.

    The result is 2x2 cells, or None where the flow has failed, as it does at a low frame rate.
    """
    flow, motion, inside = located.flow, located.image_motion, detection.samples
    if flow is None or motion is None:
        return None
    spokes = inside - (middle := inside.mean(axis=0))
    lengths = np.linalg.norm(spokes, axis=1, keepdims=True) + 1e-6
    around = middle + spokes / lengths * SURROUNDINGS * lengths.max()
    around = np.clip(around, 0, np.subtract(flow.later.shape[::-1], 1)).astype(int)
    medians = []
    for cells in (inside, around):
        known = cells[flow.is_explained[cells[:, 1], cells[:, 0]]]
        if 4 * len(known) < len(cells):
            return None
        expected = flow.sources_of(known) @ motion[:, :2].T + motion[:, 2]
        medians.append(np.median(known - expected, axis=0))
    return np.array(medians)
