"""The discovery node, which turns colour and depth into proposals, candidates and views."""

import functools
import posixpath
from pathlib import Path
from typing import Any

from sal_ros.srv import DetectObjects, EndReplay, ProcessFrame
from sensor_msgs.msg import Image

from sal_ros.data.frame import Frame
from sal_ros.data.result import Result
from sal_ros.errors import InputError
from sal_ros.io.node_parameters import DiscoveryParameters
from sal_ros.nodes.camera_node import CameraNode
from sal_ros.nodes.earlier_map import earlier_map
from sal_ros.nodes.input.camera_input import CameraInput
from sal_ros.nodes.input.ignore_masks import IgnoreMasks
from sal_ros.nodes.input.topics import find_stream, remapped
from sal_ros.nodes.kernels import load_kernels
from sal_ros.nodes.output.messages import header_of, proposals_message
from sal_ros.nodes.patrol_services import serve_patrol
from sal_ros.nodes.picking import detect_objects
from sal_ros.nodes.question_services import QuestionServices
from sal_ros.nodes.replay.frame_requests import frame_of, unit_of_request
from sal_ros.nodes.run import Run
from sal_ros.nodes.runtime.optional_messages import TFMessage, install_hint
from sal_ros.nodes.services import save_and_forget, serve, serve_run

DEFAULT_NAME = "discovery"
OWN_MASK, SHARED_MASK = "~/ignore_mask", "ignore_mask"
REFRESH_PERIOD = 0.2  # seconds between two messages with all candidates
NOT_ACTIVE = "The node is not active. Activate it first."
_FIXED = {each.name for each in DiscoveryParameters().settings()}


class DiscoveryNode(CameraNode[DiscoveryParameters]):
    """Discovers objects in the frames of subscribed cameras or of `ProcessFrame` requests."""

    def __init__(self) -> None:
        super().__init__(DEFAULT_NAME, DiscoveryParameters())
        own = self.parameters.own
        self._run = Run(self, self.parameters.config, own)
        self._masks = {name: IgnoreMasks(own.queue_size, own.tf_wait) for name in self.cameras}
        self._has_map = False
        self._refresh_timer = self.every(REFRESH_PERIOD, self._refresh)
        self._refresh_timer.cancel()
        # A live run is complete whenever it ends, but a replay only if the player says so.
        self._is_finished = own.subscribe
        self._notes: dict[str, Any] = {}
        serve_run(self, self._run)
        QuestionServices(self, self._run)
        serve_patrol(self, self._run)
        self._run.detected.refuse(NOT_ACTIVE)
        detect = functools.partial(detect_objects, self, self._run)
        serve(self, DetectObjects, "detect_objects", detect, waits=True)
        if not own.subscribe:
            for service_class, name, fill in [
                (ProcessFrame, "process_frame", self._process_request),
                (EndReplay, "end_replay", self._end_replay),
            ]:
                serve(self, service_class, name, functools.partial(self.worker.call, fill))

    @property
    def max_queue_time(self) -> float:
        """One detection period: frames that queue during a detection are quickly propagated."""
        return self.parameters.config.detect_period

    def can_change(self, name: str) -> bool:
        """Return whether a parameter may be set after start-up: most settings and the workspace."""
        is_fixed = name in _FIXED or name.startswith(("output.", "learned", "networks."))
        return name.startswith("workspace.") or not is_fixed

    def apply_parameters(self) -> None:
        """Pass changed parameters to the run, and resubscribe where the pairing has changed."""
        config = self.parameters.config
        self.worker.start(self._run.configure, config, self.parameters.own)
        # Wait, so that frames sent after the parameter service has answered get the new settings.
        self.worker.call(lambda: None)
        for camera in self.cameras.values():
            if feed := camera.feed:
                before, feed.assembler.config = feed.assembler.config, config
                pairs_alike = before.pair_tolerance == config.pair_tolerance
                if before.use_depth != config.use_depth or not pairs_alike:
                    self.open_feed(camera)

    def prepare(self) -> None:
        """Load the ignore masks, the earlier map and the kernels, and prepare saving."""
        super().prepare()
        own = self.parameters.own
        if own.candidate_frames and not TFMessage:
            raise InputError(f"candidate_frames needs TF. {install_hint('tf2_msgs')}")
        for name, camera in self.parameters.cameras.items() or [("", own)]:
            if camera.ignore_mask:
                self._masks[name].load(Path(camera.ignore_mask).expanduser())
        if own.map and not self._has_map:
            self._load_map()
        if own.output_dir:
            streams = [
                find_stream(self, posixpath.join(name, "color"), camera.parameters.color)
                for name, camera in self.cameras.items()
            ]
            self._run.save_under(Path(own.output_dir), ", ".join(each.image for each in streams))
        if self._run.archive and self._run.discovery.origin:
            self.worker.call(self._run.archive.note_change)
            self.worker.call(self._run.archive.checkpoint)  # This reserves the next ids on disk.
        # This comes after the checks, so that a refused start still prints only its error.
        self.get_logger().info(self._run.discovery.detector_summary)
        load_kernels(self.parameters.config)

    def resume(self) -> None:
        """Start taking frames and publishing the candidates."""
        if self.parameters.own.subscribe:
            super().resume()
        else:
            self.get_logger().info("Waiting for frames on ~/process_frame.")
        self._refresh_timer.reset()
        self._run.detected.refuse("")

    def pause(self) -> None:
        """Stop taking frames, publish the candidates once more and write a checkpoint."""
        self._run.detected.refuse(NOT_ACTIVE)
        super().pause()
        self._refresh_timer.cancel()
        for name in self.cameras if self.parameters.own.subscribe else ():
            self.worker.start(self._run.pause, name)
        self.worker.start(self._run.refresh, True)
        if self._run.archive:  # The timer that writes checkpoints has just been cancelled.
            self.worker.start(self._run.archive.checkpoint)

    def forget(self) -> None:
        """Save the result and clear the map, which is kept if the `map` parameter is set."""
        # A map that is meant to last survives the lifecycle's cleanup.
        if not self.parameters.own.map:
            save_and_forget(self._run, self.worker)
        elif self._run.archive:
            self.worker.call(self._run.archive.save, False).result()

    def close(self) -> None:
        """Answer the requests that wait for a frame, and end the node."""
        self._run.detected.refuse("The node is shutting down. Start it again.")
        super().close()

    def finish(self) -> None:
        """Publish the last changes and save the final result."""
        self.worker.call(self._run.end, self._is_finished, self._notes)

    def open_feed(self, camera: CameraInput) -> None:
        """Subscribe to one camera's topics and to its ignore masks."""
        feed, masks = camera.open(self.feed_config), self._masks[camera.name]
        pairer, feed.assembler.base_frame = feed.assembler.pairer, self.parameters.own.base_frame
        for topic in self._mask_topics(camera.name):
            feed.subscribe(Image, topic, lambda mask: masks.add(mask, pairer.color.latest))
        feed.assembler.is_incomplete = masks.is_awaited

    def check(self) -> None:
        """Report the cameras' problems, and ignore masks that are sent to the wrong topic."""
        super().check()
        has_masks = any(masks.has_received for masks in self._masks.values())
        if self.parameters.own.subscribe and not has_masks and self._is_shared_mask_unread():
            topics = " and ".join(
                topic for name in self.cameras for topic in self._mask_topics(name)
            )
            self.problems.warn(
                f"The masks on {self.resolve_topic_name(SHARED_MASK)} are only for a node named "
                f"{DEFAULT_NAME}, with one camera. Publish this one's on {topics}."
            )

    def is_awaited(self, camera_name: str, stamp_ns: int) -> bool:
        """Return whether a request on `~/detect_objects` waits for such a frame."""
        return self._run.detected.is_awaited(camera_name, stamp_ns)

    def release(self, camera_name: str) -> None:
        """Let go of a camera's latest result, so that its next frame can reuse the memory."""
        self._run.release(camera_name)

    def process(self, frame: Frame, restarts: bool, source_name: str | None = None) -> Result:
        """Apply the ignore masks, run discovery on a frame, and report its warnings."""
        problems, masks = self.cameras[frame.camera_name].problems, self._masks[frame.camera_name]
        if self.parameters.config.use_depth and frame.camera and frame.depth is None:
            problems.warn(
                "The depth image holds no measurement, so colour alone is used. "
                "Is the sensor covered, or too near?"
            )
        try:
            frame = masks.applied_to(frame)
        except InputError:
            self._run.pause(frame.camera_name)  # Its candidates would otherwise stay visible.
            raise
        hurry = self.cameras[frame.camera_name].is_behind
        result = self._run.process(frame, restarts, hurry, source_name)
        for warning in result.warnings:
            problems.warn(warning)
        is_placed = result.world_frame == frame.world_frame and frame.depth is not None
        if self.parameters.own.workspace.is_bounded and not is_placed:
            problems.warn("The workspace hides all objects of frames without pose or depth.")
        return result

    def camera_figures(self, camera: CameraInput) -> dict[str, Any]:
        """Return one camera's diagnostic values, with the source of its poses."""
        return {**camera.figures(), "pose_source": self._run.pose_sources[camera.name]}

    def figures(self) -> dict[str, Any]:
        """Return the diagnostic values, with the map corrections and the result folder."""
        archive = self._run.archive
        return {
            **super().figures(),
            "map_corrections": self._run.corrections,
            "result_folder": (archive and archive.path) or "none",
        }

    def _load_map(self) -> None:
        own = self.parameters.own
        saved, self._has_map = (
            earlier_map(own.map, own.output_dir, self.get_fully_qualified_name()),
            True,
        )
        if saved and saved.origin:
            self.worker.call(self._run.continue_from, saved)
            count = len(saved.objects.details)
            self.get_logger().info(f"Going on from {saved.origin.folder}, with {count} candidates.")
        else:
            self.get_logger().info(f"{own.output_dir} has no map yet, so a new one begins.")

    def _mask_topics(self, camera_name: str) -> set[str]:
        """Return the topics on which a camera's ignore masks arrive.

        Only the node with the default name reads the shared topic, unless it is remapped. A node
        with another name has another camera, which those masks do not fit.
        """
        if camera_name:
            return {self.resolve_topic_name(f"~/{camera_name}/{SHARED_MASK}")}
        reads_shared = self.get_name() == DEFAULT_NAME or remapped(self, SHARED_MASK)
        names = [OWN_MASK, SHARED_MASK] if reads_shared else [OWN_MASK]
        return {self.resolve_topic_name(name) for name in names}

    def _is_shared_mask_unread(self) -> bool:
        topic = self.resolve_topic_name(SHARED_MASK)
        return bool(self.count_publishers(topic)) and not self.count_subscribers(topic)

    def _refresh(self) -> None:
        for name, camera in self.cameras.items():
            if camera.feed and camera.feed.has_stopped:
                self.worker.start(self._run.pause, name)
        self.worker.start(self._run.refresh)

    def _process_request(self, request: Any, response: Any) -> None:
        if not self.is_active:
            raise InputError(NOT_ACTIVE)
        unit = unit_of_request(request, self.parameters.config.depth_scale)
        with (camera := self.cameras[""]).counting_frame():
            frame = frame_of(request, next(camera.frame_numbers), unit)
            result = self.process(frame, request.restarts, request.source_name or None)
            response.proposals = proposals_message(header_of(frame), self._run.id, result)
        origins = dict.fromkeys(("depth", "intrinsics", "poses"), "from the requests")
        camera.checks.add(frame, unit, origins, self.parameters.config)

    def _end_replay(self, request: Any, response: Any) -> None:
        if self._run.archive:
            for name, reason in zip(request.skipped_frames, request.skip_reasons, strict=False):
                self._run.archive.skip(name, reason)
        self._notes = {"input": request.input, "losses": list(request.losses)}
        self._is_finished, self.is_done = not request.losses, True
