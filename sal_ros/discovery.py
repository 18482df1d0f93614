"""The whole method, one frame at a time."""

import copy
import itertools

from sal_ros.config import Config
from sal_ros.frame import Frame
from sal_ros.libraries import reuse_freed_memory, single_threaded_libraries
from sal_ros.proposals.footprints import Footprints
from sal_ros.proposals.limits import NO_LIMITS, LimitWarnings, Sample
from sal_ros.proposals.merge_tree import grow_tree
from sal_ros.proposals.model_set import check_models
from sal_ros.proposals.ranking import rank_proposals
from sal_ros.proposals.selection import list_proposals, select_objects, survey_scene
from sal_ros.result import Result
from sal_ros.saliency.attention import find_blobs, find_contrast, fuse_saliency
from sal_ros.saliency.methods import check_names
from sal_ros.saliency.patch_ranking import rank_patches
from sal_ros.scheduling import SpareThreads, Stopwatch, Tasks
from sal_ros.segmentation.evidence import patch_graph
from sal_ros.segmentation.grid import make_grid, reduce_colors
from sal_ros.segmentation.outlines import trace_outlines
from sal_ros.segmentation.patches import find_patches
from sal_ros.segmentation.segment import group_patches
from sal_ros.stamps import StampCheck
from sal_ros.tracking.candidate import Candidate
from sal_ros.tracking.motion import MotionEstimator
from sal_ros.tracking.tracker import Tracker


def check_config(config: Config) -> None:
    """Refuse now what would fail at the first frame: unknown names and unusable models."""
    check_names(config.saliency)
    check_models(config.proposals)


class Discovery:
    """Finds objects in frames and tracks them into candidates. Use it from one thread at a time.

    With `tracking=False` the frames are unrelated: each object gets a new id, and none becomes
    a candidate.
    """

    def __init__(self, config: Config | None = None, tracking: bool = True) -> None:
        self.config = config or Config()
        check_config(self.config)
        reuse_freed_memory()
        self._tracking = tracking
        self.spare_threads = SpareThreads(self.config.threads)
        self._ids = itertools.count(1)
        self._map_numbers = itertools.count(1)
        self._frame_numbers = itertools.count()
        self._limit_warnings = LimitWarnings()
        self.reset()

    def reset(self) -> None:
        """Forget all tracks and the camera's path. Ids go on counting."""
        self._tracker = Tracker(self.config, self._ids)
        self._motion = MotionEstimator(self._map_numbers)
        self._stamps = StampCheck()

    def configure(self, config: Config) -> None:
        """Use other settings from the next frame on, and keep the tracks."""
        check_config(config)
        if config.threads != self.config.threads:
            self.spare_threads = SpareThreads(config.threads)
        self.config = self._tracker.config = config

    def candidates(self) -> list[Candidate]:
        """Best first. Those that were stored away have no views and a coarse cloud."""
        return self._tracker.candidates()

    def process(self, frame: Frame) -> Result:
        if not self._tracking:
            self.reset()
        if frame.stamp_ns is not None:
            self._stamps.add(frame.stamp_ns)
        with single_threaded_libraries(), self.spare_threads.tasks() as aside:
            return self._discover(self._completed(frame), aside)

    def _discover(self, frame: Frame, aside: Tasks) -> Result:
        """What is started aside runs on a spare thread, or else when its result is asked for."""
        config, tracker, camera, watch = self.config, self._tracker, self._motion, Stopwatch()
        if join := tracker.find_join():
            tracker.apply(join)
            camera.odometry.apply(join)

        colors = aside.start(reduce_colors, frame)
        contrast = aside.start(lambda: find_contrast(colors.result().rgb, config.saliency))
        grid = make_grid(frame, colors)
        flow = aside.start(camera.follow, grid)
        patches = find_patches(grid)
        graph = patch_graph(grid, patches, aside)
        ranks = aside.start(rank_patches, graph, patches)
        segmentation = group_patches(grid, patches, graph)
        watch.lap("segmentation")

        saliency = fuse_saliency(contrast.result(), ranks.result(), segmentation)
        blobs = aside.start(find_blobs, saliency, contrast.result(), segmentation, config.proposals)
        watch.lap("saliency")

        echoes = aside.start(tracker.echoes, segmentation, flow.result())
        motion = aside.start(camera.locate, frame, grid, flow.result())
        footprints = aside.start(Footprints, segmentation)
        tree = grow_tree(graph, config.proposals)
        ranking = rank_proposals(segmentation, blobs.result(), tree, echoes.result(), config, aside)

        def take_survey() -> dict[str, Sample]:
            sources = segmentation, blobs.result(), tree, echoes.result()
            unlimited = rank_proposals(*sources, config.updated(NO_LIMITS), aside)
            return survey_scene(unlimited, tree.patch_shapes)

        if graph.has_depth:
            self._limit_warnings.update(config, take_survey)
        watch.lap("proposals")

        forecast = tracker.forecast(segmentation, motion.result())
        objects = select_objects(forecast.supported(ranking), footprints.result(), config.min_score)
        outlines = aside.start(trace_outlines, objects.cells, frame, grid)
        ids = tracker.update(forecast, objects, ranking.qualities, frame)
        watch.lap("tracking")

        labels = outlines.result().paint(ids)
        proposals = list_proposals(objects, ids, labels, frame, config)
        views, retired = tracker.collect_views(proposals, frame), tracker.retire()
        watch.lap("masks and views")

        viewpoint = motion.result().viewpoint if self._tracking else None
        pose, world_frame = (
            (viewpoint.pose.copy(), viewpoint.world_frame) if viewpoint else (None, None)
        )
        return Result(
            frame,
            labels,
            proposals,
            views,
            retired,
            pose,
            world_frame,
            watch.laps,
            self._limit_warnings.texts,
            saliency,
        )

    def _completed(self, frame: Frame) -> Frame:
        """The frame with a name and a stamp, and without its depth if that is not to be used."""
        number = next(self._frame_numbers)
        stamp = round(number * 1e9 / self.config.fps)
        completed = copy.copy(frame)  # `dataclasses.replace` would check the images all over again.
        vars(completed).update(
            name=f"{number:06d}" if frame.name is None else frame.name,
            stamp_ns=stamp if frame.stamp_ns is None else frame.stamp_ns,
            depth=frame.depth if self.config.use_depth else None,
        )
        return completed
