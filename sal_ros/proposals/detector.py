"""The stage that detects objects in one frame: segment, attend, propose, rank and select."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sal_ros.box import Planes, Supports
from sal_ros.config import Config, ProposalsConfig
from sal_ros.detection import Detection, PredictedMasks
from sal_ros.frame import Frame
from sal_ros.grid.grid import Grid
from sal_ros.optical_flow import Flow
from sal_ros.people import People
from sal_ros.proposals.cell_index import CellIndex
from sal_ros.proposals.common_fate import joined, own_motions, with_own_motions
from sal_ros.proposals.description import describe_objects
from sal_ros.proposals.limits import NO_LIMITS, LimitWarnings, Sample
from sal_ros.proposals.merge_tree import grow_tree
from sal_ros.proposals.network import color_input, load_network, network_input, person_plane
from sal_ros.proposals.prediction import boosted, propagated_proposals
from sal_ros.proposals.proposal import PatchSet, Proposal, Region
from sal_ros.proposals.ranking import rank_proposals
from sal_ros.proposals.selection import reported, select_objects, survey_scene
from sal_ros.proposals.verdicts import PatchVerdict, supported, with_support, with_whole_patches
from sal_ros.proposals.votes import with_votes
from sal_ros.saliency.attention import find_blobs, find_contrast, fuse_saliency
from sal_ros.saliency.patch_ranking import rank_patches
from sal_ros.scheduling import Task, Tasks
from sal_ros.segmentation.outlines import Outlines, trace_outlines
from sal_ros.segmentation.patch_graph import patch_graph
from sal_ros.segmentation.patches import find_patches
from sal_ros.segmentation.segment import Segmentation, group_patches
from sal_ros.verdict import Verdict


class Findings(NamedTuple):
    """A frame's detections, and all else that users get to see of how they were found."""

    detections: list[Detection]  # best first
    saliency: np.ndarray  # on the grid
    warnings: tuple[str, ...]
    frame: Frame
    segmentation: Segmentation
    members: np.ndarray  # proposals x patches mask: the detections, then the best others
    figures: np.ndarray  # the score, saliency and convexity of each of those
    cell_index: CellIndex
    outlines: Outlines
    people: People
    supports: Supports | None = None

    @property
    def planes(self) -> Planes:
        return self.segmentation.planes

    def standing_on(self, supports: Supports | None) -> "Findings":
        detections = [dataclasses.replace(each, supports=supports) for each in self.detections]
        return self._replace(detections=detections, supports=supports)

    def labels(self, ids: list[int]) -> np.ndarray:
        """The image of the detections' ids, in the input's pixels."""
        return self.outlines.paint(ids)

    def regions(self) -> list[Region]:
        """One for each row of `members`."""
        others = self.members[len(self.detections) :]
        sets = [PatchSet(each, self.frame, self.cell_index, self.supports) for each in others]
        return [*self.detections, *sets]

    def proposals(self, ids: list[int]) -> list[Proposal]:
        """The detections with their ids, and the best other proposals, best first."""
        return self.proposals_of(self.regions(), ids, self.frame)

    def proposals_of(
        self, regions: Sequence[Region | None], ids: list[int], frame: Frame
    ) -> list[Proposal]:
        """With a region, or none, for each row of `members`."""
        rows = zip(
            ids + [0] * (len(regions) - len(ids)), self.figures.tolist(), regions, strict=True
        )
        proposals = [
            Proposal(id, score, saliency, convexity, region, frame)
            for id, (score, saliency, convexity), region in rows
            if region
        ]
        return sorted(proposals, key=lambda proposal: -proposal.score)


class Cues(NamedTuple):
    """What is known of a frame beyond its own images."""

    quarter_turns: int = 0  # anticlockwise, that would set it upright
    flow: Flow | None = None  # from the last frame that was searched
    verdict: Verdict | None = None


NO_CUES = Cues()


class Detector:
    def __init__(self) -> None:
        self._limit_warnings = LimitWarnings()
        self._network = functools.lru_cache(maxsize=2)(load_network)

    def detect(
        self,
        frame: Frame,
        grid: Grid,
        predicted: Task[PredictedMasks],
        config: Config,
        tasks: Tasks,
        cues: Cues = NO_CUES,
    ) -> Findings:
        """What is started as a task runs on a spare thread, or else when its result is due."""
        may_have_depth = frame.depth is not None
        answer = tasks.start(self._look, grid, config.proposals, cues, may_have_depth)
        contrast = tasks.start(find_contrast, grid.color, config.saliency)
        patches = find_patches(grid)
        if cues.verdict and not may_have_depth:  # With depth our own outlines are the better.
            patches = with_whole_patches(patches, cues.verdict.labels * ~grid.ignored)
        graph = patch_graph(grid, patches, tasks)
        ranks = tasks.start(rank_patches, graph, patches)
        segmentation = group_patches(grid, patches, graph)

        saliency, segmentation = fuse_saliency(contrast.result(), ranks.result(), segmentation)
        votes = answer.result()
        if may_have_depth and not graph.has_depth:
            votes = self._look(grid, config.proposals, cues, has_depth=False)
        segmentation, areas = with_votes(segmentation, votes), graph.regions["area"]
        blobs = tasks.start(find_blobs, saliency, contrast.result(), segmentation, config.proposals)
        index = tasks.start(CellIndex, grid, patches, areas)
        tree = grow_tree(segmentation.graph, config.proposals)

        suggested = propagated_proposals(predicted.result(), segmentation)
        if verdict := cues.verdict and PatchVerdict(cues.verdict, patches, areas):
            suggested = verdict.with_own_objects(suggested, graph.has_depth)
        sources = segmentation, blobs.result(), tree, suggested
        ranking = rank_proposals(*sources, config, tasks)
        if verdict:
            ranking = supported(ranking, verdict.support(ranking.members), graph.has_depth)

        def survey() -> dict[str, Sample]:
            unlimited = rank_proposals(*sources, config.updated(NO_LIMITS), tasks)
            return survey_scene(unlimited, tree.patch_shapes)

        if graph.has_depth:
            self._limit_warnings.update(config, survey)

        favored = boosted(ranking, predicted.result(), patches)
        selection = select_objects(favored, segmentation, config.min_score)
        if cues.flow:
            selection = joined(selection, graph, index.result(), cues.flow)
        outlines = tasks.start(trace_outlines, selection.cells, frame, grid)
        numbers = list(range(1, len(selection.chosen) + 1))
        pixels = outlines.then(lambda traced: traced.paint(numbers))
        detections = describe_objects(selection, ranking.qualities, index.result(), pixels)
        if verdict:
            detections = with_support(detections, verdict.support(selection.members))
        if cues.flow:
            motions = own_motions(selection.members, index.result(), cues.flow)
            detections = with_own_motions(detections, motions)
        return Findings(
            detections,
            saliency,
            self._limit_warnings.texts,
            frame,
            segmentation,
            *reported(selection, areas, config.max_proposals),
            index.result(),
            outlines.result(),
            People(patches.shape, person_plane(votes, patches.shape), cues.verdict),
        )

    def _look(
        self, grid: Grid, config: ProposalsConfig, cues: Cues, has_depth: bool
    ) -> np.ndarray | None:
        """The papers' methods, which have no merge tree, do without the network too."""
        if not config.merge_tree:
            return None
        planes = network_input(grid) if has_depth else color_input(grid.color, cues.flow)
        return self._network(config.models, has_depth).run(planes, cues.quarter_turns)
