"""Detects the objects of one frame: segmentation, saliency, proposals, ranking and selection."""

import functools
from typing import NamedTuple

import numpy as np

from sal_ros.config import Config, ProposalsConfig
from sal_ros.data.detection import PredictedMasks
from sal_ros.data.frame import Frame
from sal_ros.data.frame_detections import FrameDetections
from sal_ros.data.network_prediction import NetworkPrediction
from sal_ros.data.people import People
from sal_ros.detection.cell_index import CellIndex
from sal_ros.detection.common_fate import joined_by_motion
from sal_ros.detection.description import describe_objects
from sal_ros.detection.network_support import PatchPrediction, with_whole_patches
from sal_ros.detection.patch_saliency import rank_patches
from sal_ros.detection.patch_sets import PatchSets
from sal_ros.detection.predicted_masks import boosted, propagated_proposals
from sal_ros.detection.proposals.merge_tree import MergeTree, grow_tree
from sal_ros.detection.proposals.votes import with_votes
from sal_ros.detection.ranking.fusion import fused
from sal_ros.detection.ranking.limits import NO_LIMITS, LimitWarnings, Sample
from sal_ros.detection.ranking.scoring import Ranking, rank_proposals
from sal_ros.detection.saliency_fusion import find_blobs, find_contrast, fuse_saliency
from sal_ros.detection.segmentation.patch_graph import patch_graph
from sal_ros.detection.segmentation.patches import find_patches
from sal_ros.detection.segmentation.segment import Segmentation, group_patches
from sal_ros.detection.selection import reported, select_objects, survey_scene
from sal_ros.geometry.grid import Grid
from sal_ros.geometry.optical_flow import Flow
from sal_ros.networks.unet import color_input, load_network, network_input, person_plane
from sal_ros.preprocessing.outline_tracing import trace_outlines
from sal_ros.runtime.threads import Task, Tasks


class Cues(NamedTuple):
    """Optional information about a frame that does not come from its own images."""

    quarter_turns: int = 0  # anticlockwise quarter turns that would set the frame upright
    flow: Flow | None = None  # the optical flow from the last detected frame
    prediction: NetworkPrediction | None = None  # the pretrained networks' prediction


NO_CUES = Cues()


class Analysis(NamedTuple):
    """The intermediate results that `Detector.analyze` hands to `Detector.detect`."""

    frame: Frame
    cues: Cues
    segmentation: Segmentation
    saliency: np.ndarray  # the fused saliency map on the grid, from 0 to 1
    people: People
    blobs: Task[np.ndarray]
    cell_index: Task[CellIndex]
    tree: Task[MergeTree]


class Detector:
    """Finds the objects in one camera's frames, in two steps.

    `analyze` needs only the images, so it can run while the camera is located. `detect` also needs
    the masks at which known objects are expected.
    """

    def __init__(self) -> None:
        self._limit_warnings = LimitWarnings()
        self._network = functools.lru_cache(maxsize=2)(load_network)

    def analyze(
        self, frame: Frame, grid: Grid, config: Config, tasks: Tasks, cues: Cues = NO_CUES
    ) -> Analysis:
        """Segment the frame, and compute its saliency and the network's votes."""
        may_have_depth = frame.depth is not None
        network = tasks.start(self._run_network, grid, config.proposals, cues, may_have_depth)
        contrast = tasks.start(find_contrast, grid.color, config.saliency)
        patches = find_patches(grid)
        if cues.prediction and not may_have_depth:  # With depth, the patches have better outlines.
            patches = with_whole_patches(patches, cues.prediction.labels * ~grid.ignored)
        graph, contacts = patch_graph(grid, patches, tasks)
        ranks = tasks.start(rank_patches, graph, patches)
        segmentation = group_patches(grid, patches, graph, contacts)

        saliency, segmentation = fuse_saliency(contrast.result(), ranks.result(), segmentation)
        votes = network.result()
        if may_have_depth and not graph.has_depth:
            votes = self._run_network(grid, config.proposals, cues, has_depth=False)
        segmentation = with_votes(segmentation, votes)
        blobs = tasks.start(find_blobs, saliency, contrast.result(), segmentation, config.proposals)
        index = tasks.start(CellIndex, grid, patches, graph.regions["area"])
        tree = tasks.start(grow_tree, segmentation.graph, config.proposals)
        people = People(patches.shape, person_plane(votes, patches.shape), cues.prediction)
        return Analysis(frame, cues, segmentation, saliency, people, blobs, index, tree)

    def detect(
        self, analysis: Analysis, predicted: PredictedMasks, config: Config, tasks: Tasks
    ) -> FrameDetections:
        """Rank the frame's proposals, and select the best that do not overlap as its objects."""
        frame, cues, segmentation = analysis.frame, analysis.cues, analysis.segmentation
        grid, patches, graph = segmentation.grid, segmentation.patches, segmentation.graph
        areas = graph.regions["area"]
        prediction = cues.prediction and PatchPrediction(cues.prediction, patches, areas)
        ranking = self._rank(analysis, predicted, prediction, config)

        index = analysis.cell_index.result()
        favored = boosted(ranking, predicted, patches)
        selection = select_objects(favored, segmentation, config.min_score)
        if cues.flow:
            selection = joined_by_motion(selection, graph, index, cues.flow)
        outlines = tasks.start(trace_outlines, selection.cells, frame, grid)
        numbers = list(range(1, len(selection.chosen) + 1))
        pixels = outlines.then(lambda traced: traced.paint(numbers))
        detections = describe_objects(selection, ranking.qualities, index, pixels)
        if prediction:
            detections = prediction.with_support(detections, selection.members)

        others, ratings = reported(selection, areas, config.max_proposals)
        return FrameDetections(
            frame,
            detections,
            outlines.result(),
            PatchSets(others, frame, index),
            ratings,
            analysis.saliency,
            segmentation.planes,
            analysis.people,
            self._limit_warnings.texts,
        )

    def _rank(
        self,
        analysis: Analysis,
        predicted: PredictedMasks,
        prediction: PatchPrediction | None,
        config: Config,
    ) -> Ranking:
        segmentation, tree = analysis.segmentation, analysis.tree.result()
        has_depth = segmentation.graph.has_depth
        suggested = propagated_proposals(predicted, segmentation)
        if prediction:
            suggested = prediction.with_own_objects(suggested, has_depth)
        sources = segmentation, analysis.blobs.result(), tree, suggested
        ranking = rank_proposals(*sources, config)
        if prediction and config.proposals.ranking == "model":
            support = prediction.support(ranking.members)
            ranking = fused(ranking, support, config.proposals.models, has_depth)

        def survey() -> dict[str, Sample]:
            unlimited = rank_proposals(*sources, config.updated(NO_LIMITS))
            return survey_scene(unlimited, tree.patch_shapes)

        if has_depth:
            self._limit_warnings.update(config, survey)
        return ranking

    def _run_network(
        self, grid: Grid, config: ProposalsConfig, cues: Cues, has_depth: bool
    ) -> np.ndarray | None:
        if not config.network:
            return None
        planes = network_input(grid) if has_depth else color_input(grid.color, cues.flow)
        return self._network(config.models, has_depth).run(planes, cues.quarter_turns)
