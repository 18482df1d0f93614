"""Where a node waits for DDS: its main loop, a loop for slow services, and its last messages."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor

from sal_ros.nodes.runtime.rclpy_private import take_message, take_request, wait_for_work

WAKE_PERIOD = 0.2  # seconds; a loop sees a signal or a stop only when its wait returns
DELIVERY_TIME = 0.2  # seconds, for all publishers together
MOST_THREADS = 32  # for requests that wait; a service must let fewer than these wait at once


class Spinner:
    """Takes messages itself, as `rclpy.wait_for_message` does, and leaves the rest to rclpy.

    A turn of rclpy's executor is a millisecond of Python, in which the worker cannot have the GIL.
    With three messages a frame, and TF besides, that would cost a quarter of the frame rate.
    """

    def __init__(self, node: Any) -> None:
        self._node, self._executor = node, SingleThreadedExecutor()
        self._executor.add_node(node)

    def spin_once(self) -> None:
        """Wait briefly, deliver one message per ready subscription, and run one other callback."""
        node = self._node
        services = [each for each in node.services if each not in node.service_thread.services]
        ready = wait_for_work(
            node, WAKE_PERIOD, [*node.subscriptions], [*node.timers], [*node.clients], services
        )
        for subscription in ready.subscriptions:
            with node.problems.caught():
                if (message := take_message(subscription)) is not None:
                    subscription.callback(message)
        if ready.has_other_work:
            self._executor.spin_once(timeout_sec=0)

    def close(self) -> None:
        """Shut the executor down, since its finaliser fails if its parts are collected first."""
        self._executor.shutdown()


class _NotForTheExecutor(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        """Return False, so that rclpy's executor leaves these services to `ServiceThread`."""
        return False


class ServiceThread:
    """Answers one request at a time, while the main thread goes on taking images.

    rclpy gives a node one executor, and its multi-threaded one has several times the latency.
    """

    def __init__(self, node: Any) -> None:
        self.services: list[Any] = []
        self._node, self._group, self._stop = node, _NotForTheExecutor(), threading.Event()
        self._thread = threading.Thread(target=self._serve, name="services")
        self._waiting_services: list[Any] = []
        self._waiters = ThreadPoolExecutor(MOST_THREADS, "request")

    def create_service(
        self, service_class: Any, name: str, answer: Callable[..., Any], waits: bool = False
    ) -> None:
        """Create a service on this thread or, if `answer` `waits`, on a thread for each request."""
        service = self._node.create_service(service_class, name, answer, callback_group=self._group)
        self.services.append(service)
        self._waiting_services += [service] * waits

    def start(self) -> None:
        """Start the thread if the node has any such service."""
        if self.services:
            self._thread.start()

    def close(self) -> None:
        """Stop the thread once it has answered the current requests."""
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()
        self._waiters.shutdown()

    def _serve(self) -> None:
        while not self._stop.is_set():
            for service in wait_for_work(self._node, WAKE_PERIOD, services=self.services).services:
                with self._node.problems.caught():
                    request, header = take_request(service)
                    if header is not None and service in self._waiting_services:
                        self._waiters.submit(self._answer, service, request, header)
                    elif header is not None:
                        self._answer(service, request, header)

    def _answer(self, service: Any, request: Any, header: Any) -> None:
        with self._node.problems.caught():
            service.send_response(service.callback(request, service.srv_type.Response()), header)


def await_delivery(publishers: list[Any]) -> None:
    """Let the last messages arrive before the process exits."""
    deadline = time.monotonic() + DELIVERY_TIME
    for publisher in publishers:
        publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0)))
