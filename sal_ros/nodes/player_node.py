"""Plays any recording that `sal-ros run` reads: on a camera's topics, and to a discovery node."""

import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sal_ros.errors import InputError
from sal_ros.io.messages.encoding import ZERO_STAMP_SHIFT
from sal_ros.io.node_parameters import PlayerParameters
from sal_ros.io.source import Reading, Skipped, Source
from sal_ros.io.sources import open_source
from sal_ros.nodes.replay.camera_topics import CameraTopics
from sal_ros.nodes.replay.consumer import Consumer
from sal_ros.nodes.replay.naming import Naming
from sal_ros.nodes.runtime.health import Meter
from sal_ros.nodes.runtime.managed_node import ManagedNode
from sal_ros.nodes.runtime.parameters import read_options
from sal_ros.nodes.runtime.spinning import await_delivery

SETTLE_TIME = 1.0  # seconds for a subscriber's other topics to connect too
POLL_PERIOD = 0.1  # seconds
LONGEST_CATCH_UP = 0.5  # seconds; a player that is further behind carries on from now


class PlayerNode(ManagedNode[PlayerParameters]):
    """Plays a recording on camera topics, and sends its frames to `consumer` if one is named."""

    def __init__(self) -> None:
        super().__init__("player", PlayerParameters())
        self._topics = CameraTopics(self)
        self._stop = threading.Event()
        self._stopped_by: signal.Signals | None = None
        name = self.parameters.own.consumer
        self._consumer = Consumer(self, name, self._stop, self._skip) if name else None
        name = self.parameters.own.named_by
        self._naming = Naming(self, name, self._stop) if name else None
        self._source: Source | None = None
        self._thread: threading.Thread | None = None
        self._played, self._dropped = Meter(), 0
        self._skipped: dict[str, Skipped] = {}
        self._warnings_given = 0

    def can_change(self, name: str) -> bool:
        """Return True only for `rate` and `loop`, which may be set while playing."""
        return name in ("rate", "loop")

    def prepare(self) -> None:
        """Open the recording, and end the consumer's replay if that fails at start-up."""
        try:
            self._source = self._source or self._open()
        except InputError as error:
            # The consumer would otherwise wait for ever.
            if self._consumer and self.parameters.own.autostart:
                self._consumer.abandon(self.parameters.own.input, str(error))
            raise

    def resume(self) -> None:
        """Start the playing thread on the first activation."""
        if not self._thread:
            self._thread = threading.Thread(target=self._play, args=[self._source], daemon=True)
            self._thread.start()

    def stop(self, cause: signal.Signals) -> None:
        """Ask the playing thread to stop. It ends the node once it has told the consumer."""
        self._stopped_by = cause
        self._stop.set()
        if not (self._thread and self._thread.is_alive()):
            self.is_done = True

    def finish(self) -> None:
        """Wait for the playing thread to end and for the last messages to arrive."""
        self._stop.set()
        if self._thread:
            self._thread.join()
        await_delivery(self._topics.publishers)

    def figures(self) -> dict[str, Any]:
        """Return the playing rate and the counts of played, dropped and skipped frames."""
        return {
            "played_hz": f"{self._played.rate:.1f}",
            "played": self._played.total,
            "dropped": self._dropped,
            "skipped": len(self._skipped),
        }

    def _open(self) -> Source:
        own = self.parameters.own
        if not own.input:
            raise InputError("The player needs a recording. Give input:=PATH.")
        options = read_options(
            own, color_topic=own.color_topic, depth_topic=own.depth_topic, info_topic=own.info_topic
        )
        path = Path(own.input).expanduser()
        source = open_source(path, self.parameters.config, options, one_camera=True)
        next(source.frames())  # Input that cannot be read is refused now.
        self.get_logger().info(source.summary)
        self._pass_on_warnings(source)
        return source

    def _play(self, source: Source) -> None:
        failure: InputError | None = InputError("Playing failed, for the reason above.")
        with self.problems.caught():
            try:
                self._await_receiver()
                self._play_frames(source)
                failure = None
            except InputError as error:
                failure = error
        if self._consumer and self._stop.is_set():
            failure = InputError(f"The replay was stopped after {self._played.total} frames.")
        losses = [*source.losses, str(failure)] if failure else source.losses
        self.get_logger().info(" ".join([f"Played {self._played.total} frames.", *source.losses]))
        if self._naming and not failure:
            try:
                self._naming.wait()
            except InputError as error:
                failure = error  # No frame is lost, so the result still counts as finished.
        if self._consumer:
            self._consumer.end(str(source.path.resolve()), [*self._skipped.values()], losses)
        if self._stopped_by == signal.SIGINT and self.parameters.own.loop:
            failure = None  # Ctrl-C is the normal end of a loop.
        # Without a consumer the node stays alive, because DDS discards what a slow subscriber has
        # not yet taken when the publisher goes.
        self.failure, self.is_done = failure, bool(failure or self._consumer)

    def _await_receiver(self) -> None:
        if self._consumer:
            self._consumer.connect()
            return
        color = self._topics.color
        self.get_logger().info(f"Waiting for a subscriber to {color.topic_name}.")
        while not color.get_subscription_count() and not self._stop.wait(POLL_PERIOD):
            pass
        self._stop.wait(SETTLE_TIME)

    def _play_frames(self, source: Source) -> None:
        shift, restarts = None, False
        for reading, name in self._paced(self._laps(source)):
            stamp = reading.frame.stamp_ns or 0
            if shift is None:  # A consumer's outputs keep the recording's own stamps.
                shift = ZERO_STAMP_SHIFT if stamp == 0 and not self._consumer else 0
            self._topics.publish(reading.frame, stamp + shift)
            self._played.add()
            restarts |= reading.restarts
            if self._consumer and self._consumer.is_busy and self.parameters.own.rate:
                self._dropped += 1
            elif self._consumer:
                self._consumer.send(reading._replace(restarts=restarts), name)
                restarts = False
                if self._played.total == 1:  # The clock starts when the consumer has compiled.
                    self._consumer.await_answer()
        if self._consumer:
            self._consumer.await_answer()
            self._consumer.check_that_frames_were_taken()

    def _laps(self, source: Source) -> Iterator[tuple[Reading, str]]:
        """Yield the readings, again and again if looping, each with a name unique across laps."""
        lap = 1
        while lap == 1 or self.parameters.own.loop:
            restarts = lap > 1
            for reading in source.readings():
                if isinstance(reading, Skipped):
                    self._skip(reading)
                    continue
                name = f"{reading.frame.name}" + (f"_lap{lap}" if lap > 1 else "")
                yield reading._replace(restarts=restarts or reading.restarts), name
                restarts = False
            self._pass_on_warnings(source)
            lap += 1

    def _paced(self, frames: Iterator[tuple[Reading, str]]) -> Iterator[tuple[Reading, str]]:
        """Yield each frame when it is due and the node is active, until the node is stopped."""
        last_stamp, gap, due = None, 0.0, 0.0
        for reading, name in frames:
            stamp, rate = reading.frame.stamp_ns or 0, self.parameters.own.rate
            if last_stamp is not None:  # If time jumps back, the previous gap is used again.
                usual = gap or 1 / self.parameters.config.fps
                gap = (stamp - last_stamp) / 1e9 if stamp > last_stamp else usual
            last_stamp, due = stamp, due + (gap / rate if rate else 0)
            if time.monotonic() - due > LONGEST_CATCH_UP:
                due = time.monotonic()
            self._stop.wait(max(due - time.monotonic(), 0))
            while not self.is_active and not self._stop.wait(POLL_PERIOD):
                pass
            if self._stop.is_set():
                return
            yield reading, name

    def _pass_on_warnings(self, source: Source) -> None:
        for warning in source.warnings[self._warnings_given :]:
            self.problems.warn(warning)
        self._warnings_given = len(source.warnings)

    def _skip(self, frame: Skipped) -> None:
        self._skipped[frame.name] = frame
        self.problems.warn(f"Skipped frame {frame.name}: {frame.reason}")
