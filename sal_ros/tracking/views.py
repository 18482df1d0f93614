"""A candidate's few best views, and which of them are worth a recogniser's time."""

import dataclasses
from typing import NamedTuple

import numpy as np

from sal_ros.frame import Frame
from sal_ros.proposals.proposal import Proposal, Roi
from sal_ros.tracking.candidate import View
from sal_ros.tracking.sighting import Sighting

MARGIN = 0.15  # of the mask's longer side, around a crop
SAME_SIDE_COSINE = 0.85  # about 30 degrees
SAME_LOOK = 0.9  # the product of colour signatures
WORTH_REPLACING = 1.1  # times the quality of a similar view
CLEARLY_BETTER = 2.0  # times the quality of the best view announced
OTHER_SIDE_COSINE = 0.0


class _Entry(NamedTuple):
    view: View
    direction: np.ndarray | None  # from the object to the camera
    signature: np.ndarray


class Gallery:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._announced: list[tuple[float, np.ndarray | None]] = []

    @property
    def views(self) -> tuple[View, ...]:
        """Best first."""
        return tuple(entry.view for entry in self._entries)

    def offer(
        self, quality: float, sighting: Sighting, proposal: Proposal, frame: Frame, capacity: int
    ) -> None:
        direction = None
        if sighting.place:
            direction = sighting.place.eye - sighting.place.center
            direction /= np.linalg.norm(direction)
        if self._has_room(quality, direction, sighting.signature, capacity):
            self._add(
                _Entry(_crop(quality, proposal, frame), direction, sighting.signature), capacity
            )

    def clear(self) -> None:
        """Let go of the pictures, but remember what was announced."""
        self._entries = []

    def absorb(self, other: "Gallery", capacity: int) -> None:
        self._announced = sorted(self._announced + other._announced, key=lambda sent: -sent[0])[
            : capacity * 2
        ]
        for entry in other._entries:
            if self._has_room(entry.view.quality, entry.direction, entry.signature, capacity):
                self._add(entry, capacity)

    def news(self, candidate_id: int) -> View | None:
        """The best view at first; later only a far better one, or a good one of another side."""
        best_announced = max((quality for quality, _ in self._announced), default=-1.0)
        for view, direction, _ in self._entries:
            is_other_side = direction is not None and all(
                known is not None and known @ direction < OTHER_SIDE_COSINE
                for _, known in self._announced
            )
            if view.quality > best_announced * (0.8 if is_other_side else CLEARLY_BETTER):
                self._announced.append((view.quality, direction))
                return dataclasses.replace(view, candidate_id=candidate_id)
        return None

    def _has_room(
        self, quality: float, direction: np.ndarray | None, signature: np.ndarray, capacity: int
    ) -> bool:
        rivals = [entry for entry in self._entries if _is_similar(entry, direction, signature)]
        if not rivals and len(self._entries) >= capacity:
            rivals = self._entries[-1:]
        return all(quality > WORTH_REPLACING * rival.view.quality for rival in rivals)

    def _add(self, new: _Entry, capacity: int) -> None:
        others = [e for e in self._entries if not _is_similar(e, new.direction, new.signature)]
        self._entries = sorted([*others, new], key=lambda e: -e.view.quality)[:capacity]


def _is_similar(entry: _Entry, direction: np.ndarray | None, signature: np.ndarray) -> bool:
    if entry.direction is None or direction is None:
        return entry.signature @ signature > SAME_LOOK
    return entry.direction @ direction > SAME_SIDE_COSINE


def _crop(quality: float, proposal: Proposal, frame: Frame) -> View:
    tight, (height, width) = proposal.roi, frame.color.shape[:2]
    margin = round(MARGIN * max(tight.width, tight.height))
    x, y = max(tight.x - margin, 0), max(tight.y - margin, 0)
    right = min(tight.x + tight.width + margin, width)
    bottom = min(tight.y + tight.height + margin, height)
    roi = Roi(x, y, right - x, bottom - y)
    image, mask = frame.color[roi.slices].copy(), np.zeros((roi.height, roi.width), bool)
    mask[tight._replace(x=tight.x - x, y=tight.y - y).slices] = proposal.roi_mask
    assert frame.name is not None and frame.stamp_ns is not None
    return View(
        proposal.id,
        quality,
        frame.name,
        frame.stamp_ns,
        frame.frame_id,
        image,
        mask,
        roi,
        proposal.footprint.points,
        proposal.supports,
    )
