"""Starts a node, keeps it alive, and ends it cleanly."""

import gc
import importlib
import logging
import os
import signal
import sys
from typing import Any

from sal_ros.errors import InputError, missing_package
from sal_ros.libraries import configure_libraries

WAKE_PERIOD = 0.2  # seconds; Python sees a signal only when the spinner's wait returns


def main(module: str, node_class: str) -> None:
    """The node's module is imported here, so that a missing dependency gets a one-line remedy."""
    configure_libraries()
    try:
        stop = _StopRequest()
        _run(getattr(importlib.import_module(module), node_class), stop)
    except ModuleNotFoundError as error:
        sys.exit(f"error: {missing_package(error)}")
    except InputError as error:
        sys.exit(f"error: {error}")


class _StopRequest:
    """A signal ends the start-up at once. Later it only asks, so that none cuts a save short."""

    def __init__(self) -> None:
        self.is_made, self.is_starting = False, True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._make)

    def _make(self, *_: Any) -> None:
        self.is_made = True
        if self.is_starting:  # Nothing is at stake yet, and the compiler mangles exceptions.
            os._exit(0)


def _run(node_class: Any, stop: _StopRequest) -> None:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from sal_ros.nodes.spinning import Spinner

    # rclpy's own handlers would shut ROS down beneath the last messages.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = node_class()
        logging.getLogger("sal_ros").addHandler(_ToRosLog(node.get_logger()))
        spinner = Spinner(node)
        try:
            node.autostart()
            gc.freeze()  # Scanning the compiler's many objects would stall frames and the exit.
            stop.is_starting = False
            while not stop.is_made and not node.is_done:
                with node.problems.caught():
                    spinner.spin_once(WAKE_PERIOD)
        finally:
            node.close()
    finally:
        rclpy.try_shutdown()


class _ToRosLog(logging.Handler):
    def __init__(self, ros_logger: Any) -> None:
        super().__init__()
        self._ros_logger = ros_logger

    def emit(self, record: logging.LogRecord) -> None:
        self._ros_logger.warning(record.getMessage())
