"""The stage that detects objects in one frame: segment, attend, propose, rank and select."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from sal_ros.box import Planes, Supports
from sal_ros.config import Config, ProposalsConfig
from sal_ros.detection import Detection, PredictedMasks
from sal_ros.frame import Frame
from sal_ros.grid.grid import Grid
from sal_ros.proposals.cell_index import CellIndex
from sal_ros.proposals.description import describe_objects
from sal_ros.proposals.limits import NO_LIMITS, LimitWarnings, Sample
from sal_ros.proposals.merge_tree import grow_tree
from sal_ros.proposals.network import load_network, network_input
from sal_ros.proposals.prediction import boosted, propagated_proposals
from sal_ros.proposals.proposal import PatchSet, Proposal
from sal_ros.proposals.ranking import rank_proposals
from sal_ros.proposals.selection import Selection, choose_proposals, select_objects, survey_scene
from sal_ros.proposals.votes import with_votes
from sal_ros.saliency.attention import find_blobs, find_contrast, fuse_saliency
from sal_ros.saliency.patch_ranking import rank_patches
from sal_ros.scheduling import Task, Tasks
from sal_ros.segmentation.outlines import Outlines, trace_outlines
from sal_ros.segmentation.patch_graph import patch_graph
from sal_ros.segmentation.patches import find_patches
from sal_ros.segmentation.segment import group_patches


class Findings(NamedTuple):
    """A frame's detections, and all else that users get to see of how they were found."""

    detections: list[Detection]  # best first
    saliency: np.ndarray  # on the grid
    warnings: tuple[str, ...]
    frame: Frame
    selection: Selection
    cell_index: CellIndex
    outlines: Outlines
    supports: Supports | None = None

    @property
    def planes(self) -> Planes:
        return self.cell_index.segmentation.planes

    def standing_on(self, supports: Supports | None) -> "Findings":
        detections = [dataclasses.replace(each, supports=supports) for each in self.detections]
        return self._replace(detections=detections, supports=supports)

    def labels(self, ids: list[int]) -> np.ndarray:
        """The image of the detections' ids, in the input's pixels."""
        return self.outlines.paint(ids)

    def proposals(self, ids: list[int], most: int) -> list[Proposal]:
        """The detections with their ids, and the best other proposals, best first."""
        members, measures, *_ = ranking = self.selection.ranking
        scores = ranking.scores
        areas = self.cell_index.segmentation.graph.regions["area"].astype(np.int32)
        rows = choose_proposals(members, scores, areas, self.selection.chosen, most)
        others = [
            PatchSet(members[row], self.frame, self.cell_index, self.supports)
            for row in rows[len(ids) :]
        ]
        regions: list[Detection | PatchSet] = [*self.detections, *others]
        saliencies = (measures["contrast_saliency"] + measures["graph_saliency"]) / 2
        figures = np.column_stack([scores, saliencies, measures["convexity"]])[rows].tolist()
        proposals = [
            Proposal(id, score, saliency, convexity, region, self.frame)
            for id, (score, saliency, convexity), region in zip(
                ids + [0] * len(others), figures, regions, strict=True
            )
        ]
        return sorted(proposals, key=lambda proposal: -proposal.score)


class Detector:
    def __init__(self) -> None:
        self._limit_warnings = LimitWarnings()
        self._network = functools.lru_cache(maxsize=1)(load_network)

    def detect(
        self,
        frame: Frame,
        grid: Grid,
        predicted: Task[PredictedMasks],
        config: Config,
        tasks: Tasks,
        quarter_turns: int = 0,
    ) -> Findings:
        """What is started as a task runs on a spare thread, or else when its result is due.

        `quarter_turns` anticlockwise would set the image upright.
        """
        answer = tasks.start(self._look, grid, config.proposals, quarter_turns)
        contrast = tasks.start(find_contrast, grid.color, config.saliency)
        patches = find_patches(grid)
        graph = patch_graph(grid, patches, tasks)
        ranks = tasks.start(rank_patches, graph, patches)
        segmentation = group_patches(grid, patches, graph)

        saliency, segmentation = fuse_saliency(contrast.result(), ranks.result(), segmentation)
        segmentation = with_votes(segmentation, answer.result())
        blobs = tasks.start(find_blobs, saliency, contrast.result(), segmentation, config.proposals)
        index = tasks.start(CellIndex, segmentation)
        tree = grow_tree(segmentation.graph, config.proposals)

        propagated = propagated_proposals(predicted.result(), segmentation)
        sources = segmentation, blobs.result(), tree, propagated
        ranking = rank_proposals(*sources, config, tasks)

        def survey() -> dict[str, Sample]:
            unlimited = rank_proposals(*sources, config.updated(NO_LIMITS), tasks)
            return survey_scene(unlimited, tree.patch_shapes)

        if graph.has_depth:
            self._limit_warnings.update(config, survey)

        favored = boosted(ranking, predicted.result(), patches)
        selection = select_objects(favored, segmentation, config.min_score)
        outlines = tasks.start(trace_outlines, selection.cells, frame, grid)
        numbers = list(range(1, len(selection.chosen) + 1))
        pixels = outlines.then(lambda traced: traced.paint(numbers))
        detections = describe_objects(selection, ranking.qualities, index.result(), pixels)
        warnings = self._limit_warnings.texts
        return Findings(
            detections, saliency, warnings, frame, selection, index.result(), outlines.result()
        )

    def _look(self, grid: Grid, config: ProposalsConfig, turns: int) -> np.ndarray | None:
        """The papers' methods, which have no merge tree, do without the network too."""
        if not config.merge_tree:
            return None
        return self._network(config.models).run(network_input(grid), turns)
