"""A node that works on a camera's newest frame."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from typing import Any, TypeVar

from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.frame import Frame
from sal_ros.io.messages.capture import Capture, unit_of
from sal_ros.io.node_parameters import CameraParameters
from sal_ros.io.source import ReadOptions
from sal_ros.nodes.input.feed import Feed
from sal_ros.nodes.input.feed_checks import check_feed, feed_figures
from sal_ros.nodes.input.frame_checks import InputChecks
from sal_ros.nodes.runtime.health import Meter
from sal_ros.nodes.runtime.managed_node import ManagedNode
from sal_ros.nodes.runtime.optional_messages import TFMessage, install_hint
from sal_ros.nodes.runtime.parameters import read_options
from sal_ros.nodes.runtime.worker import Worker
from sal_ros.stamps import LONGEST_STEP_BACK

LONGEST_LATENCY = 3600.0  # seconds; a stamp that seems older is from another clock

Own = TypeVar("Own", bound=CameraParameters)


class CameraNode(ManagedNode[Own]):
    def __init__(self, name: str, defaults: Own) -> None:
        super().__init__(name, defaults)
        self.feed: Feed | None = None
        self.frame_numbers = itertools.count()
        self.worker: Worker[tuple[int, Capture]] = Worker(
            self._work, self.parameters.own.queue_size, self.problems
        )
        self.input_checks = InputChecks(self.get_logger(), self.problems)
        self._options = ReadOptions()
        self._origins: dict[str, str] = {}
        self._processed, self._latency, self._refused = Meter(), Meter(), Meter()
        self._last_stamp: int | None = None
        self._sequence = self._processed_sequence = 0

    @property
    def feed_config(self) -> Config:
        return self.parameters.config

    @property
    def is_wanted(self) -> bool:
        """Whether a frame is worth decoding."""
        return True

    def process(self, frame: Frame, restarts: bool) -> Any:
        """On the worker's thread. `restarts`: time has jumped back."""
        raise NotImplementedError

    def prepare(self) -> None:
        self._options = read_options(self.parameters.own)
        if self._options.world_frame and not TFMessage:
            raise InputError(f"world_frame needs TF. {install_hint('tf2_msgs')}")

    def resume(self) -> None:
        self.open_feed()

    def pause(self) -> None:
        if self.feed:
            self.feed.close()
        self.feed = None
        self.worker.clear()

    def open_feed(self) -> Feed:
        if self.feed:
            self.feed.close()
        config, own = self.feed_config, self.parameters.own
        self.feed = feed = Feed(self, config, own, self._options, self.frame_numbers, self._queue)
        self._origins = feed.origins
        topics = [each.topic for each in (feed.color, feed.depth, feed.info) if each]
        self.get_logger().info(f"Listening to {', '.join(topics)}.")
        return feed

    def check(self) -> None:
        if not self.feed:
            return
        check_feed(self.feed, self.problems)
        if self.parameters.own.queue_size > 1 and self.worker.dropped.recent:
            self.problems.warn(
                "The queue is full, so frames are dropped. Play more slowly, or raise queue_size."
            )
        if self.feed.paired.has_lasted and not self.get_clock().now().nanoseconds:
            self.problems.warn(
                "use_sim_time is true, but nothing arrives on /clock. "
                "Play the bag with --clock, or set it to false."
            )

    def figures(self) -> dict[str, Any]:
        return {
            **(feed_figures(self.feed) if self.feed else {}),
            "processed_hz": f"{self._processed.rate:.1f}",
            "processed": self._processed.total,
            "queued": self.worker.waiting,
            "dropped": self.worker.dropped.total,
            "refused": self._refused.total,
            "processing_ms": self._processed.milliseconds(50),
            "latency_p95_ms": self._latency.milliseconds(95),
        }

    @contextlib.contextmanager
    def counting_frame(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        except Exception:
            self._refused.add()
            raise
        self._processed.add(time.perf_counter() - start)

    def _queue(self, capture: Capture) -> None:
        # Counted here, because the capture that begins a new sequence may itself be dropped.
        stamp = capture.color.stamp_ns
        self._sequence += capture.restarts or (self._last_stamp or 0) - stamp > LONGEST_STEP_BACK
        self._last_stamp = stamp  # A feed that was opened anew knows no earlier one.
        if self.is_wanted:
            self.worker.add((self._sequence, capture))

    def _work(self, item: tuple[int, Capture]) -> None:
        sequence, capture = item
        with self.counting_frame():
            frame = capture.decode()
            restarts, self._processed_sequence = sequence != self._processed_sequence, sequence
            self.process(frame, restarts)
        config = capture.config
        unit = capture.depth and unit_of(capture.depth.message, config.depth_scale)
        has_poses = bool(self._options.world_frame)
        self.input_checks.add(frame, unit, self._origins, has_poses and config.check_poses)
        latency = (self.get_clock().now().nanoseconds - capture.color.stamp_ns) / 1e9
        if 0 <= latency < LONGEST_LATENCY:
            self._latency.add(latency)
