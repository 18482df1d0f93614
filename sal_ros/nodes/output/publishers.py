"""The publishers of `discovery_node`, which build most messages only if someone subscribes."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from sal_ros.msg import (
    AnnotationArray,
    CandidateArray,
    Checks,
    Handled,
    NameArray,
    ProposalArray,
    Stacking,
)
from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import MarkerArray

from sal_ros.data.candidate import Candidate, State
from sal_ros.data.result import Result
from sal_ros.discovery import Discovery
from sal_ros.io.node_parameters import DiscoveryParameters
from sal_ros.nodes.output import messages
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.changes import ChangeOutput
from sal_ros.nodes.output.coverage import CoverageOutput
from sal_ros.nodes.output.detections import Detections
from sal_ros.nodes.output.markers import Markers
from sal_ros.nodes.output.surfaces import SurfaceOutput
from sal_ros.nodes.output.transforms import transforms_message
from sal_ros.nodes.runtime.optional_messages import TFMessage, vision_msgs
from sal_ros.report.overlay import draw_overlay

BACKLOG, LARGE_BACKLOG = 30, 5  # The queue depths for small messages and for images.
# The seconds between two updates of the latched topics while they have no subscriber.
UNSUBSCRIBED_PERIOD = 1.0
BUSY_SHARE = 0.1  # The share of the worker's time that publishing a large map may take.
LARGE_MAP = 300  # candidates


class FrameOutputs:
    """One camera's per-frame publishers, whose messages have the frame's header."""

    def __init__(self, node: Any, run_id: str, camera_name: str, detections: Detections) -> None:
        table: list[tuple[Any, str, Callable[[Any, Result], Any]]] = [
            (ProposalArray, "proposals", lambda h, r: messages.proposals_message(h, run_id, r)),
            (Image, "labels", lambda h, r: messages.image_message(h, r.labels)),
            (Image, "saliency", lambda h, r: messages.saliency_message(h, r.saliency)),
            (Image, "debug_image", lambda h, r: messages.image_message(h, draw_overlay(r))),
        ]
        if vision_msgs:
            table += [
                (vision_msgs.Detection2DArray, "detections_2d", detections.message_2d),
                (vision_msgs.Detection3DArray, "detections_3d", detections.message_3d),
            ]
        self._builders = {}
        for kind, name, build in table:
            backlog = LARGE_BACKLOG if kind is Image else BACKLOG
            topic = "/".join(filter(None, ["~", camera_name, name]))
            self._builders[node.create_publisher(kind, topic, backlog)] = build
        self.publishers = [*self._builders]

    def publish(self, result: Result) -> None:
        """Publish a frame's result on each topic that has a subscriber."""
        header = messages.header_of(result.frame)
        for publisher, build in self._builders.items():
            if publisher.get_subscription_count() and (message := build(header, result)):
                publisher.publish(message)


class CandidateOutputs:
    """The publishers of the whole map, which a timer drives since their cost grows with the map."""

    def __init__(
        self, node: Any, run_id: str, discovery: Discovery, parameters: DiscoveryParameters
    ) -> None:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        listing = node.create_publisher(CandidateArray, "~/candidates", latched)
        annotations = node.create_publisher(AnnotationArray, "~/annotations", latched)
        names = node.create_publisher(NameArray, "~/names", latched)
        markers = node.create_publisher(MarkerArray, "~/markers", BACKLOG)
        cloud = node.create_publisher(PointCloud2, "~/cloud", 1)
        stacking = node.create_publisher(Stacking, "~/stacking", BACKLOG)
        handled = node.create_publisher(Handled, "~/handled", BACKLOG)
        checks = node.create_publisher(Checks, "~/checks", 1)
        drawing, name = Markers(), node.get_fully_qualified_name()
        self._builders: dict[Any, Callable[[list[Candidate], Anchor], Any]] = {
            annotations: lambda found, anchor: messages.annotations_message(run_id, found, anchor),
            names: lambda found, anchor: messages.names_message(run_id, found, anchor),
            listing: messages.CandidateLists(run_id).message,
            stacking: lambda found, anchor: messages.stacking_message(run_id, found, anchor),
            handled: lambda found, anchor: messages.handled_message(run_id, found, anchor),
            checks: lambda found, anchor: messages.checks_message(run_id, found, anchor),
            markers: lambda found, anchor: drawing.message(_present(found), anchor),
            cloud: lambda found, anchor: messages.cloud_message(_present(found), anchor),
        }
        self._frames = None
        if parameters.candidate_frames and TFMessage:
            self._frames = node.create_publisher(TFMessage, "/tf", BACKLOG)
        self._changes = ChangeOutput(node, run_id)
        self._surfaces = SurfaceOutput(node, run_id, discovery.surfaces)
        self._coverage = CoverageOutput(node, discovery.survey, parameters.coverage_horizon)
        self.publishers = [*self._builders, self._changes.publisher, *self._surfaces.publishers]
        self._discovery, self._name, self._latched = discovery, name, (annotations, names, listing)
        self._stale: set[Any] = set()
        self._subscriber_counts = dict.fromkeys(self._builders, 0)
        self._listed_at = self._rest_until = 0.0
        self._frames_stamp = 0
        self.changes = 0  # how often the map has been marked as stale

    def mark_stale(self) -> None:
        """Note that the candidates have changed, so that the next refresh publishes them."""
        self.changes += 1
        self._stale.update(self._builders)
        self._surfaces.is_stale = True

    def refresh(self, anchor: Anchor, is_last: bool = False) -> None:
        """Publish what has changed, and what a new subscriber has missed."""
        self._surfaces.refresh(anchor, is_last)
        self._coverage.refresh(anchor)
        start = time.monotonic()
        if start < self._rest_until and not is_last:
            return
        due = self._due(anchor, is_last or start - self._listed_at > UNSUBSCRIBED_PERIOD)
        frames = self._frames if anchor.stamp_ns != self._frames_stamp else None
        if not (due or frames or self._changes.is_due):
            return
        candidates = self._discovery.candidates()
        for publisher in due:
            publisher.publish(self._builders[publisher](candidates, anchor))
            self._stale.discard(publisher)
        if frames:
            self._frames_stamp = anchor.stamp_ns  # TF takes each stamp once.
            frames.publish(transforms_message(self._name, _present(candidates), anchor))
        # While the camera is not located in the map, everything in view would count as a change.
        if not self._discovery.is_lost:
            self._changes.update(candidates, anchor)
        if self._stale.isdisjoint(self._latched):
            self._listed_at = start
        if len(candidates) > LARGE_MAP:
            self._rest_until = start + (time.monotonic() - start) / BUSY_SHARE

    def end_round(self, anchor: Anchor) -> None:
        """Publish the changes that remain at the end of a round, including unseen candidates."""
        if not self._discovery.is_lost:
            self._changes.update(self._discovery.candidates(), anchor, is_end=True)
        self._changes.begin_round()

    def end(self, anchor: Anchor) -> None:
        """End the last round, and wait for what is still being published."""
        self.end_round(anchor)
        self._coverage.close()

    def _due(self, anchor: Anchor, must_latch: bool) -> list[Any]:
        due = []
        for publisher, known in self._subscriber_counts.items():
            self._subscriber_counts[publisher] = count = publisher.get_subscription_count()
            is_latched = publisher in self._latched
            is_missed = count > known and not is_latched and anchor.frame_id
            if is_missed or ((count or (is_latched and must_latch)) and publisher in self._stale):
                due.append(publisher)
        return due


def _present(candidates: list[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.state is not State.GONE]
