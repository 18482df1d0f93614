"""One camera of a node: its subscriptions, its queue of frames and their diagnostics."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

from sal_ros.config import Config
from sal_ros.data.stamps import LONGEST_STEP_BACK
from sal_ros.io.messages.capture import Capture, unit_of
from sal_ros.io.node_parameters import CameraParameters
from sal_ros.io.source import ReadOptions
from sal_ros.nodes.input.feed import Feed
from sal_ros.nodes.input.feed_checks import check_feed, feed_figures
from sal_ros.nodes.input.frame_checks import InputChecks
from sal_ros.nodes.runtime.health import Meter, Problems
from sal_ros.nodes.runtime.worker import WorkQueue
from sal_ros.propagation.scheduler import SCHEDULE

LONGEST_LATENCY = 3600.0  # seconds; a stamp that seems older is from another clock
MOST_WAITING = 10  # The most frames of a fast camera that may queue, unless queue_size is larger.
MOST_WAITING_BYTES = 37_000_000  # The memory limit for those queued frames: eight of 1280x720.


class CameraInput:
    """Receives one camera's captures, queues them, and decodes them for its `CameraNode`.

    A node's only camera has an empty name, and reports its problems as the node's.
    """

    def __init__(self, node: Any, name: str, parameters: CameraParameters) -> None:
        self.name, self.parameters = name, parameters
        self.logger = node.get_logger().get_child(name) if name else node.get_logger()
        self.problems = Problems(self.logger) if name else node.problems
        self.feed: Feed | None = None
        self.options = ReadOptions()
        self.frame_numbers = itertools.count()
        self.checks = InputChecks(self.logger, self.problems)
        self._node = node
        self._queue = WorkQueue(node.worker, self._work)
        self._origins: dict[str, str] = {}
        self._processed, self._latency, self._refused = Meter(), Meter(), Meter()
        self._last_stamp: int | None = None
        self._sequence = self._processed_sequence = 0

    @property
    def is_behind(self) -> bool:
        """True if frames of a fast camera are waiting, so that processing should hurry.

        A `queue_size` that holds all frames of the node's `max_queue_time` turns this off, because
        a user who asks for a long queue would rather wait.
        """
        is_fast = self._frames_in(self._node.max_queue_time) > self.parameters.queue_size
        return is_fast and self._queue.waiting > 0

    def open(self, config: Config) -> Feed:
        """Subscribe to the camera's topics, closing any earlier feed, and return the new feed."""
        if self.feed:
            self.feed.close()
        self.feed = feed = Feed(
            self._node,
            self.name,
            config,
            self.parameters,
            self.options,
            self.frame_numbers,
            self._add,
            self.problems,
        )
        self._origins = feed.origins
        topics = [each.topic for each in (feed.color, feed.depth, feed.info) if each]
        self.logger.info(f"Listening to {', '.join(topics)}.")
        return feed

    def close(self) -> None:
        """Unsubscribe, drop the queued frames, and wait for the frame that is being processed."""
        if self.feed:
            self.feed.close()
        self.feed = None
        self._queue.clear()

    def check(self) -> None:
        """Report silent topics, a full queue and a missing simulated clock as problems."""
        if not self.feed:
            return
        check_feed(self.feed, self.problems)
        if self.parameters.queue_size > 1 and self._queue.dropped.recent:
            self.problems.warn(
                "The queue is full, so frames are dropped. Play more slowly, or raise queue_size."
            )
        if self.feed.paired.has_lasted and not self._node.get_clock().now().nanoseconds:
            self.problems.warn(
                "use_sim_time is true, but nothing arrives on /clock. "
                "Play the bag with --clock, or set it to false."
            )

    def figures(self) -> dict[str, Any]:
        """Return the camera's rates, counts and times by name, for the diagnostics."""
        return {
            **(feed_figures(self.feed) if self.feed else {}),
            "processed_hz": f"{self._processed.rate:.1f}",
            "processed": self._processed.total,
            "queued": self._queue.waiting,
            "dropped": self._queue.dropped.total,
            "refused": self._refused.total,
            "processing_ms": self._processed.milliseconds(50),
            "latency_p95_ms": self._latency.milliseconds(95),
        }

    @contextlib.contextmanager
    def counting_frame(self) -> Iterator[None]:
        """Count the block as a processed frame with its duration, or as refused if it raises."""
        start = time.perf_counter()
        try:
            yield
        except Exception:
            self._refused.add()
            raise
        self._processed.add(time.perf_counter() - start)

    def _add(self, capture: Capture) -> None:
        # Sequences are counted before queueing, because the capture that begins one may be dropped.
        stamp = capture.color.stamp_ns
        self._sequence += capture.restarts or (self._last_stamp or 0) - stamp > LONGEST_STEP_BACK
        self._last_stamp = stamp  # Kept here because a reopened feed knows no earlier stamp.
        if self._node.is_wanted:
            room = MOST_WAITING_BYTES // max(capture.image_bytes, 1)
            backlog = min(self._frames_in(self._node.max_queue_time), room)
            backlog = max(self.parameters.queue_size, backlog)
            self._queue.add((self._sequence, capture), backlog, self._is_awaited)

    def _is_awaited(self, item: tuple[int, Capture]) -> bool:
        return bool(self._node.is_awaited(self.name, item[1].color.stamp_ns))

    def _frames_in(self, seconds: float) -> int:
        """Return 0 for a slow camera. All its frames are detected, so a queue would only lag."""
        period = self.feed and self.feed.assembler.pairer.color.period
        if not period or period > SCHEDULE.longest_step * 1e9:
            return 0
        return min(int(seconds * 1e9 / period), MOST_WAITING)

    def _work(self, take: Callable[[], tuple[int, Capture]]) -> None:
        sequence, capture = take()
        config, stamp = capture.config, capture.color.stamp_ns
        with self.problems.caught():
            with self.counting_frame():
                self._node.release(self.name)
                frame = capture.decode().of_camera(self.name)
                unit = capture.depth and unit_of(capture.depth.message, config.depth_scale)
                del capture  # The frame has copied its images.
                self._node.process(frame, sequence != self._processed_sequence)
                self._processed_sequence = sequence  # A refused frame leaves a restart to the next.
            self.checks.add(frame, unit, self._origins, config)
            latency = (self._node.get_clock().now().nanoseconds - stamp) / 1e9
            if 0 <= latency < LONGEST_LATENCY:
                self._latency.add(latency)
