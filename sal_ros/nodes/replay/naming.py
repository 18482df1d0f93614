"""The player's wait for a recogniser, so that a replay's result has its names."""

import threading
import time
from typing import Any

from std_srvs.srv import Trigger

from sal_ros.errors import InputError
from sal_ros.nodes.replay.consumer import ANSWER_TIME, START_TIME, STATE_POLL_PERIOD


class Naming:
    """The player's client of a recogniser node."""

    def __init__(self, node: Any, name: str, stop: threading.Event) -> None:
        self._name, self._stop, self._logger = name, stop, node.get_logger()
        try:
            self._client = node.create_client(Trigger, f"{name}/finish_names")
        except Exception as error:  # rclpy has a class for each way that a name can be wrong.
            raise InputError(f"named_by={name!r} is no node name. Try recogniser.") from error

    def wait(self) -> None:
        """Return once all is named. Raise InputError after a stop, or if the node has stalled.

        The request is repeated, since DDS drops an answer to a client that it has not discovered.
        """
        self._logger.info(f"Waiting for the names from {self._name}.")
        progress, progressed_at, seen_at = "", time.monotonic(), time.monotonic()
        answers: list[Any] = []
        while not self._stop.wait(STATE_POLL_PERIOD):
            now = time.monotonic()
            if answer := next((each.result() for each in reversed(answers) if each.done()), None):
                if answer.success:
                    return
                if answer.message != progress:
                    progress, progressed_at = answer.message, now
                answers = [each for each in answers if not each.done()]
            if self._client.service_is_ready():
                answers.append(self._client.call_async(Trigger.Request()))
                seen_at = now
            if now - seen_at > START_TIME or now - progressed_at > ANSWER_TIME:
                break
        raise InputError(
            f"The node {self._name!r} has not finished the names. Run 'sal-ros name' on the result."
        )
