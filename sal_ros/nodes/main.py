"""Starts a node, keeps it alive, and ends it cleanly."""

import ctypes
import gc
import importlib
import logging
import os
import platform
import signal
import sys
from typing import Any

from sal_ros.errors import InputError
from sal_ros.libraries import configure_libraries
from sal_ros.runtime.missing_packages import missing_package

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
M_ARENA_MAX = -8  # as in malloc.h


def main(module: str, node_class: str) -> None:
    """Run the class `node_class` of `module` as this process's node, until it ends.

    The module is imported here, so that a missing dependency gets a one-line remedy.
    """
    configure_libraries()
    _share_one_heap()
    try:
        stop = _StopRequest()
        _run(getattr(importlib.import_module(module), node_class), stop)
    except ModuleNotFoundError as error:
        sys.exit(f"error: {missing_package(error)}")
    except InputError as error:
        sys.exit(f"error: {error}")
    finally:
        for number in STOP_SIGNALS:  # Python drops our handlers as it exits.
            signal.signal(number, signal.SIG_IGN)


def _share_one_heap() -> None:
    """Limit glibc to one heap, since each thread's own would retain several images' memory."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


class _StopRequest:
    """Handles stop signals: at once during start-up, and later by a flag, so that saving ends."""

    def __init__(self) -> None:
        self.signal: signal.Signals | None = None
        self.is_starting = True
        for number in STOP_SIGNALS:
            signal.signal(number, self._on_signal)

    def _on_signal(self, number: int, _: Any) -> None:
        self.signal = self.signal or signal.Signals(number)
        # There is nothing to save yet, and Numba's compiler would mangle an exception.
        if self.is_starting:
            os._exit(0 if number == signal.SIGINT else 128 + number)


def _run(node_class: Any, stop: _StopRequest) -> None:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from sal_ros.nodes.runtime.spinning import Spinner

    # rclpy's own handlers would shut ROS down before the last messages are sent.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = node_class()
        logging.getLogger("sal_ros").addHandler(_ToRosLog(node.get_logger()))
        spinner = Spinner(node)
        try:
            node.autostart()
            gc.freeze()  # Scanning the compiler's many objects would stall frames.
            stop.is_starting = False
            node.service_thread.start()
            while not node.is_done:
                with node.problems.caught():
                    spinner.spin_once()
                if stop.signal:
                    node.stop(stop.signal)
        finally:
            spinner.close()
            node.close()
    finally:
        rclpy.try_shutdown()
        gc.unfreeze()  # DDS removes its shared memory only when the node has been collected.


class _ToRosLog(logging.Handler):
    def __init__(self, ros_logger: Any) -> None:
        super().__init__()
        self._ros_logger = ros_logger

    def emit(self, record: logging.LogRecord) -> None:
        self._ros_logger.warning(record.getMessage())
