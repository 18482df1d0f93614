"""All that the detector finds in one frame, in terms that say nothing of how it was found."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sal_ros.data.detection import Detection, Mask
from sal_ros.data.frame import Frame
from sal_ros.data.outlines import Outlines
from sal_ros.data.people import People
from sal_ros.data.proposal import Proposal, Region
from sal_ros.geometry.box import Planes, Supports
from sal_ros.geometry.grid import Grid
from sal_ros.geometry.optical_flow import Flow


class OtherProposals(Protocol):
    """The best proposals that did not become objects. They overlap, and few are ever looked at."""

    def regions(self, supports: Supports | None) -> list[Region]:
        """Return a region for each proposal. Their boxes may stand on the `supports`."""

    def warped(self, flow: Flow, frame: Frame, grid: Grid) -> list[Callable[[], Mask] | None]:
        """Return a function for each proposal's mask in a later frame; None if out of view."""


class FrameDetections(NamedTuple):
    """A frame's detections, with the other proposals, the saliency and the large planes."""

    frame: Frame
    detections: list[Detection]  # best first
    outlines: Outlines  # the detections' regions, numbered from 1
    others: OtherProposals
    ratings: np.ndarray  # Nx3 score, saliency and convexity: of the detections, then of the others
    saliency: np.ndarray  # on the grid
    planes: Planes  # in the camera's frame
    people: People
    warnings: tuple[str, ...]
    supports: Supports | None = None

    def standing_on(self, supports: Supports | None) -> "FrameDetections":
        """Return a copy whose boxes are upright, and reach down to the level planes."""
        detections = [dataclasses.replace(each, supports=supports) for each in self.detections]
        return self._replace(detections=detections, supports=supports)

    def labels(self, ids: list[int]) -> np.ndarray:
        """Paint each detection with its id, in an image of the input's size."""
        return self.outlines.paint(ids)

    def regions(self) -> list[Region]:
        """Return a region for each row of `ratings`."""
        return [*self.detections, *self.others.regions(self.supports)]

    def proposals(self, ids: list[int]) -> list[Proposal]:
        """Return the detections with their ids and the other proposals, best first."""
        return self.proposals_of(self.regions(), ids, self.frame)

    def proposals_of(
        self, regions: Sequence[Region | None], ids: list[int], frame: Frame
    ) -> list[Proposal]:
        """Return the proposals in any frame, given a region or None for each row of `ratings`."""
        all_ids = ids + [0] * (len(regions) - len(ids))
        rows = zip(all_ids, self.ratings.tolist(), regions, strict=True)
        proposals = [
            Proposal(id, score, saliency, convexity, region, frame)
            for id, (score, saliency, convexity), region in rows
            if region
        ]
        return sorted(proposals, key=lambda proposal: -proposal.score)
