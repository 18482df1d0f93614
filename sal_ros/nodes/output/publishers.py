"""What `discovery_node` publishes. An output that nobody listens to is not even built."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from sal_ros.msg import CandidateArray, ObjectView, ProposalArray, Stacking
from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import MarkerArray

from sal_ros.mapping.candidate import Candidate, State, View
from sal_ros.nodes.output import messages
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.detections import detections_2d_message, detections_3d_message
from sal_ros.nodes.output.markers import Markers
from sal_ros.nodes.runtime.optional_messages import install_hint, vision_msgs
from sal_ros.report.overlay import draw_overlay
from sal_ros.result import Result

VIEW_BACKLOG = 100  # A first look at a full table confirms dozens of candidates at once.
BACKLOG, LARGE_BACKLOG = 30, 5  # of small messages, and of images and clouds
UNHEARD_PERIOD = 1.0  # seconds between the candidates that are latched for a later subscriber


class FrameOutputs:
    """Those that belong to one frame, and carry its header."""

    def __init__(self, node: Any, run_id: str) -> None:
        self._run_id = run_id
        self._views = node.create_publisher(ObjectView, "~/views", VIEW_BACKLOG)
        self._unsent: deque[View] = deque(maxlen=VIEW_BACKLOG)
        table: list[tuple[Any, str, Callable[[Any, Result], Any]]] = [
            (ProposalArray, "proposals", lambda h, r: messages.proposals_message(h, run_id, r)),
            (Image, "labels", lambda h, r: messages.image_message(h, r.labels)),
            (Image, "saliency", lambda h, r: messages.saliency_message(h, r.saliency)),
            (Image, "debug_image", lambda h, r: messages.image_message(h, draw_overlay(r))),
        ]
        if vision_msgs:
            table += [
                (vision_msgs.Detection2DArray, "detections_2d", detections_2d_message),
                (vision_msgs.Detection3DArray, "detections_3d", detections_3d_message),
            ]
        else:
            node.get_logger().warning(f"No detections are published. {install_hint('vision_msgs')}")
        self._builders = {}
        for kind, name, build in table:
            backlog = LARGE_BACKLOG if kind is Image else BACKLOG
            self._builders[node.create_publisher(kind, f"~/{name}", backlog)] = build
        self.publishers = [self._views, *self._builders]

    def publish(self, result: Result) -> None:
        header = messages.header_of(result.frame)
        for publisher, build in self._builders.items():
            if publisher.get_subscription_count():
                publisher.publish(build(header, result))
        self._unsent.extend(result.views)
        self.send_views()

    def send_views(self) -> None:
        """A view is offered once, so it waits for a recogniser that is still starting up."""
        while self._unsent and self._views.get_subscription_count():
            self._views.publish(messages.view_message(self._run_id, self._unsent.popleft()))

    def drop_views(self) -> None:
        """Those that wait are of candidates which are no longer listed."""
        self._unsent.clear()


class CandidateOutputs:
    """Those that show all candidates. Their cost grows with the mission, so a timer paces them."""

    def __init__(self, node: Any, run_id: str, candidates: Callable[[], list[Candidate]]) -> None:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._list = node.create_publisher(CandidateArray, "~/candidates", latched)
        markers = node.create_publisher(MarkerArray, "~/markers", BACKLOG)
        cloud = node.create_publisher(PointCloud2, "~/cloud", 1)
        stacking = node.create_publisher(Stacking, "~/stacking", BACKLOG)
        drawing = Markers()
        self._builders: dict[Any, Callable[[list[Candidate], Anchor], Any]] = {
            self._list: lambda found, anchor: messages.candidates_message(run_id, found, anchor),
            stacking: lambda found, anchor: messages.stacking_message(run_id, found, anchor),
            markers: lambda found, anchor: drawing.message(_present(found), anchor),
            cloud: lambda found, anchor: messages.cloud_message(_present(found), anchor),
        }
        self.publishers = [*self._builders]
        self._candidates = candidates
        self._stale: set[Any] = set()
        self._listeners = dict.fromkeys(self.publishers, 0)
        self._listed_at = 0.0

    def mark_stale(self) -> None:
        self._stale.update(self.publishers)

    def refresh(self, anchor: Anchor, is_last: bool = False) -> None:
        """Publish what has changed, and what a new subscriber has missed."""
        due = []
        for publisher, known in self._listeners.items():
            self._listeners[publisher] = count = publisher.get_subscription_count()
            is_wanted = count or (publisher is self._list and (is_last or self._is_list_old))
            is_missed = count > known and publisher is not self._list and anchor.frame_id
            if is_missed or (is_wanted and publisher in self._stale):
                due.append(publisher)
        candidates = self._candidates() if due else []
        for publisher in due:
            publisher.publish(self._builders[publisher](candidates, anchor))
            self._stale.discard(publisher)
        if self._list in due:
            self._listed_at = time.monotonic()

    @property
    def _is_list_old(self) -> bool:
        return time.monotonic() - self._listed_at > UNHEARD_PERIOD


def _present(candidates: list[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.state is not State.GONE]
