"""Colour, depth and camera info in; proposals, candidates and views out."""

import functools
from pathlib import Path
from typing import Any

from sal_ros.srv import EndReplay, ProcessFrame
from sensor_msgs.msg import Image

from sal_ros.errors import InputError
from sal_ros.frame import Frame
from sal_ros.io.node_parameters import DiscoveryParameters
from sal_ros.nodes.camera_node import CameraNode
from sal_ros.nodes.input.feed import Feed
from sal_ros.nodes.input.ignore_masks import IgnoreMasks
from sal_ros.nodes.input.topics import find_stream, remapped
from sal_ros.nodes.kernels import load_kernels
from sal_ros.nodes.output.messages import header_of, proposals_message
from sal_ros.nodes.replay.frame_requests import frame_of, unit_of_request
from sal_ros.nodes.run import Run
from sal_ros.nodes.services import save_and_forget, serve, serve_run
from sal_ros.result import Result

DEFAULT_NAME = "discovery"
OWN_MASK, SHARED_MASK = "~/ignore_mask", "ignore_mask"
REFRESH_PERIOD = 0.2  # seconds between two messages with all candidates
_FIXED = {each.name for each in DiscoveryParameters().settings()}


class DiscoveryNode(CameraNode[DiscoveryParameters]):
    def __init__(self) -> None:
        super().__init__(DEFAULT_NAME, DiscoveryParameters())
        own = self.parameters.own
        self._run = Run(self, self.parameters.config, own)
        self._masks = IgnoreMasks(own.queue_size, own.tf_wait, self.problems.warn)
        self._refresh_timer = self.every(REFRESH_PERIOD, self._refresh)
        self._refresh_timer.cancel()
        # A camera's run is whole whenever it ends; a recording's only if the player says so.
        self._is_finished = own.subscribe
        self._notes: dict[str, Any] = {}
        serve_run(self, self._run)
        if not own.subscribe:
            for service_class, name, fill in [
                (ProcessFrame, "process_frame", self._process_request),
                (EndReplay, "end_replay", self._end_replay),
            ]:
                serve(self, service_class, name, functools.partial(self.worker.call, fill))

    def can_change(self, name: str) -> bool:
        return name.startswith("workspace.") or not (name in _FIXED or name.startswith("output."))

    def apply_parameters(self) -> None:
        config = self.parameters.config
        self.worker.start(self._run.configure, config, self.parameters.own)
        self.worker.call(lambda: None)  # Or a frame from after the answer could overtake it.
        if self.feed:
            before, self.feed.assembler.config = self.feed.assembler.config, config
            if (before.use_depth, before.pair_tolerance) != (
                config.use_depth,
                config.pair_tolerance,
            ):
                self.open_feed()

    def prepare(self) -> None:
        super().prepare()
        own = self.parameters.own
        if own.ignore_mask:
            self._masks.load(Path(own.ignore_mask).expanduser())
        if own.output_dir:
            self._run.save_under(Path(own.output_dir), find_stream(self, "color", own.color).image)
        load_kernels(self.parameters.config)

    def resume(self) -> None:
        if self.parameters.own.subscribe:
            self.open_feed()
        else:
            self.get_logger().info("Waiting for frames on ~/process_frame.")
        self._refresh_timer.reset()

    def pause(self) -> None:
        super().pause()
        self._refresh_timer.cancel()
        if self.parameters.own.subscribe:
            self.worker.start(self._run.pause)
        self.worker.start(self._run.refresh, True)

    def forget(self) -> None:
        save_and_forget(self._run, self.worker)

    def finish(self) -> None:
        self.worker.call(self._run.end, self._is_finished, self._notes)

    def open_feed(self) -> Feed:
        feed = super().open_feed()
        pairer = feed.assembler.pairer
        for topic in self._mask_topics():
            feed.subscribe(Image, topic, lambda mask: self._masks.add(mask, pairer.color.latest))
        feed.assembler.is_incomplete = self._masks.is_awaited
        return feed

    def check(self) -> None:
        super().check()
        if self.feed and not self._masks.has_received and self._is_shared_mask_unheard():
            self.problems.warn(
                f"The masks on {self.resolve_topic_name(SHARED_MASK)} are only for a node named "
                f"{DEFAULT_NAME}. Publish this one's on {self.resolve_topic_name(OWN_MASK)}."
            )

    def process(self, frame: Frame, restarts: bool, source_name: str | None = None) -> Result:
        if self.parameters.config.use_depth and frame.camera and frame.depth is None:
            self.problems.warn(
                "The depth image holds no measurement, so colour alone is used. "
                "Is the sensor covered, or too near?"
            )
        result = self._run.process(self._masks.applied_to(frame), restarts, source_name)
        is_placed = result.world_frame == frame.world_frame and frame.depth is not None
        if self.parameters.own.workspace.is_bounded and not is_placed:
            self.problems.warn("The workspace hides all objects of frames without pose or depth.")
        return result

    def figures(self) -> dict[str, Any]:
        archive = self._run.archive
        return {
            **super().figures(),
            "pose_source": self._run.pose_source,
            "map_corrections": self._run.corrections,
            "result_folder": (archive and archive.path) or "none",
        }

    def _mask_topics(self) -> set[str]:
        """A node with another name has another camera, which the first one's mask does not fit."""
        hears_shared = self.get_name() == DEFAULT_NAME or remapped(self, SHARED_MASK)
        names = [OWN_MASK, SHARED_MASK] if hears_shared else [OWN_MASK]
        return {self.resolve_topic_name(name) for name in names}

    def _is_shared_mask_unheard(self) -> bool:
        topic = self.resolve_topic_name(SHARED_MASK)
        return bool(self.count_publishers(topic)) and not self.count_subscribers(topic)

    def _refresh(self) -> None:
        if self.feed and self.feed.has_stopped:
            self.worker.start(self._run.pause)
        self.worker.start(self._run.refresh)

    def _process_request(self, request: Any, response: Any) -> None:
        if not self.is_active:
            raise InputError("The node is not active. Activate it first.")
        unit = unit_of_request(request, self.parameters.config.depth_scale)
        with self.counting_frame():
            frame = frame_of(request, next(self.frame_numbers), unit)
            result = self.process(frame, request.restarts, request.source_name or None)
            response.proposals = proposals_message(header_of(frame), self._run.id, result)
        origins = dict.fromkeys(("depth", "intrinsics", "poses"), "from the requests")
        self.input_checks.add(frame, unit, origins, self.parameters.config.check_poses)

    def _end_replay(self, request: Any, response: Any) -> None:
        if self._run.archive:
            for name, reason in zip(request.skipped_frames, request.skip_reasons, strict=False):
                self._run.archive.skip(name, reason)
        self._notes = {"input": request.input, "losses": list(request.losses)}
        self._is_finished, self.is_done = not request.losses, True
