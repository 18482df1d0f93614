"""The player's connection to a discovery node, which gets whole frames and answers for each."""

import threading
import time
from collections.abc import Callable
from typing import Any

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from sal_ros.srv import EndReplay, ProcessFrame

from sal_ros.errors import InputError
from sal_ros.io.source import Reading, Skipped
from sal_ros.nodes.replay.frame_requests import printable, request_of

POLL_PERIOD = 0.005  # seconds
STATE_POLL_PERIOD = 0.25  # seconds
START_TIME = 60.0  # seconds for the node to appear
# The seconds for the node to become active or to answer. A small board compiles slowly.
ANSWER_TIME = 900.0
END_TIME = 2.0  # seconds for the node to receive an end request that it does not confirm


class Consumer:
    """The player's client of a discovery node, which sends one frame at a time as a request.

    Topics may lose or reorder a frame's parts, so they cannot make a replay reproducible.
    """

    def __init__(
        self, node: Any, name: str, stop: threading.Event, skip: Callable[[Skipped], None]
    ) -> None:
        self._name, self._stop, self._skip = name, stop, skip
        try:
            self._process = node.create_client(ProcessFrame, f"{name}/process_frame")
            self._end = node.create_client(EndReplay, f"{name}/end_replay")
            self._state = node.create_client(GetState, f"{name}/get_state")
        except Exception as error:  # rclpy has a class for each way that a name can be wrong.
            raise InputError(f"The consumer {name!r} is no node name. Try discovery.") from error
        self._pending: tuple[str, Any] | None = None  # a frame's name, and its future answer
        self._sent_at, self._is_silent = 0.0, False
        self._has_taken_one, self._last_refusal = False, ""

    @property
    def is_busy(self) -> bool:
        """True while the node is still expected to answer for the last frame."""
        return (
            self._pending is not None
            and not self._pending[1].done()
            and self._is_there()
            and time.monotonic() - self._sent_at < ANSWER_TIME
        )

    def connect(self) -> None:
        """Return once the node has said that it is active.

        DDS drops an answer to a client that the node has not discovered yet. So we ask until one
        gets through, on the client that was announced last.
        """
        self._wait(self._is_there, START_TIME)
        if not self._stop.is_set() and not self._is_there():
            raise InputError(
                f"There is no node {self._name!r} that takes frames. "
                "Start discovery_node with subscribe:=false."
            )
        deadline = time.monotonic() + ANSWER_TIME
        answers: list[Any] = []
        while not self._stop.is_set() and not any(map(_says_active, answers)):
            if not self._is_there() or time.monotonic() > deadline:
                raise self._give_up("become active")
            answers.append(self._state.call_async(GetState.Request()))
            self._wait(lambda: _says_active(answers[-1]), STATE_POLL_PERIOD)

    def send(self, reading: Reading, name: str) -> None:
        """Wait until the previous frame is answered, then send this one without waiting."""
        request = request_of(reading, name)
        self.await_answer()
        self._pending, self._sent_at = (name, self._process.call_async(request)), time.monotonic()

    def await_answer(self) -> None:
        """Wait for the last frame's answer, and report the frame as skipped if it was refused.

        Raises InputError if the node has gone or does not answer in time.
        """
        self._wait(lambda: not self.is_busy, ANSWER_TIME)
        if not self._pending or self._stop.is_set():
            return
        (name, answer), self._pending = self._pending, None
        if not answer.done():
            raise self._give_up("answered")
        if answer.result().success:
            self._has_taken_one = True
        else:
            self._last_refusal = answer.result().message
            self._skip(Skipped(name, self._last_refusal))

    def check_that_frames_were_taken(self) -> None:
        """Raise InputError if the node has refused every frame."""
        if self._last_refusal and not self._has_taken_one:
            raise InputError(f"The node {self._name!r} took no frame. {self._last_refusal}")

    def end(self, input: str, skipped: list[Skipped], losses: list[str]) -> None:
        """Tell the node that the replay is over, even after a stop, or it would wait for ever."""
        if not self._is_there():
            return
        answer = self._end.call_async(_end_request(input, skipped, losses))
        deadline = time.monotonic() + END_TIME
        if not self._is_silent:
            self._wait(lambda: answer.done() or not self._is_there(), ANSWER_TIME)
        while not answer.done() and self._is_there() and time.monotonic() < deadline:
            time.sleep(POLL_PERIOD)

    def abandon(self, input: str, reason: str) -> None:
        """End a replay that never began. Nothing spins yet, so no answer can be awaited."""
        self._wait(self._is_there, START_TIME)
        if self._is_there():
            self._end.call_async(_end_request(input, [], [reason]))
            self._wait(lambda: not self._is_there(), START_TIME)

    def _give_up(self, missing: str) -> InputError:
        self._is_silent = True
        if self._is_there():
            return InputError(
                f"The node {self._name!r} has not {missing} in {ANSWER_TIME:.0f} s. See its log."
            )
        return InputError(f"The node {self._name!r} has gone. See its log for the reason.")

    def _is_there(self) -> bool:
        return bool(self._process.service_is_ready() and self._end.service_is_ready())

    def _wait(self, condition: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline and not self._stop.wait(POLL_PERIOD):
            pass


def _says_active(answer: Any) -> bool:
    return bool(answer.done() and answer.result().current_state.id == State.PRIMARY_STATE_ACTIVE)


def _end_request(input: str, skipped: list[Skipped], losses: list[str]) -> Any:
    return EndReplay.Request(
        input=printable(input),
        skipped_frames=[printable(each.name) for each in skipped],
        skip_reasons=[printable(each.reason) for each in skipped],
        losses=[printable(loss) for loss in losses],
    )
