"""The player's line to a discovery node, which gets whole frames and answers for each."""

import threading
import time
from collections.abc import Callable
from typing import Any

from sal_ros.srv import EndReplay, ProcessFrame

from sal_ros.errors import InputError
from sal_ros.io.source import Reading, Skipped
from sal_ros.nodes.frame_requests import printable, request_of

POLL_PERIOD = 0.005  # seconds
START_TIME = 60.0  # seconds for the node to appear; it may take longer to compile


class Consumer:
    """Topics may lose or reorder a frame's parts, so they cannot make a replay reproducible."""

    def __init__(
        self, node: Any, name: str, stop: threading.Event, skip: Callable[[Skipped], None]
    ) -> None:
        self._name, self._stop, self._skip = name, stop, skip
        try:
            self._process = node.create_client(ProcessFrame, f"{name}/process_frame")
            self._end = node.create_client(EndReplay, f"{name}/end_replay")
        except Exception as error:  # rclpy has a class for each way that a name can be wrong.
            raise InputError(f"The consumer {name!r} is no node name. Try discovery.") from error
        self._pending: tuple[str, Any] | None = None  # a frame's name, and its future answer

    @property
    def is_busy(self) -> bool:
        return bool(self._pending and not self._pending[1].done() and self._is_there())

    def connect(self) -> None:
        deadline = time.monotonic() + START_TIME
        self._wait(lambda: self._is_there() or time.monotonic() > deadline)
        if not self._stop.is_set() and not self._is_there():
            raise InputError(
                f"There is no node {self._name!r} that takes frames. "
                "Start discovery_node with subscribe:=false."
            )

    def send(self, reading: Reading, name: str) -> None:
        """Return once the last frame is answered and this one is on its way."""
        request = request_of(reading, name)
        self.settle()
        self._pending = name, self._process.call_async(request)

    def settle(self) -> None:
        self._wait(lambda: not self.is_busy)
        if not self._pending or self._stop.is_set():
            return
        (name, answer), self._pending = self._pending, None
        if not answer.done():
            raise InputError(f"The node {self._name!r} has gone. See its log for the reason.")
        if not answer.result().success:
            self._skip(Skipped(name, answer.result().message))

    def end(self, input: str, skipped: list[Skipped], losses: list[str]) -> None:
        request = EndReplay.Request(
            input=printable(input),
            skipped_frames=[printable(each.name) for each in skipped],
            skip_reasons=[printable(each.reason) for each in skipped],
            losses=[printable(loss) for loss in losses],
        )
        if self._is_there() and not self._stop.is_set():
            answer = self._end.call_async(request)
            self._wait(lambda: answer.done() or not self._is_there())

    def _is_there(self) -> bool:
        return bool(self._process.service_is_ready() and self._end.service_is_ready())

    def _wait(self, condition: Callable[[], bool]) -> None:
        while not condition() and not self._stop.wait(POLL_PERIOD):
            pass
