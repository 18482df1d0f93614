"""Lets the last messages arrive before a process exits."""

import time
from typing import Any

from rclpy.duration import Duration

DELIVERY_TIME = 2.0  # seconds for all publishers together; only a stalled subscriber takes it


def await_delivery(publishers: list[Any]) -> None:
    deadline = time.monotonic() + DELIVERY_TIME
    for publisher in publishers:
        publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0)))
