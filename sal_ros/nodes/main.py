"""Starts a node, and ends it cleanly."""

import contextlib
import importlib
import logging
import sys
from typing import Any

from sal_ros.errors import InputError, missing_package


def main(module: str, node_class: str) -> None:
    """The node's module is imported here, so that a missing dependency gets a one-line remedy."""
    try:
        _spin(getattr(importlib.import_module(module), node_class))
    except ModuleNotFoundError as error:
        sys.exit(f"error: {missing_package(error)}")
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass


def _spin(node_class: Any) -> None:
    import rclpy
    from rclpy.executors import ExternalShutdownException

    rclpy.init()
    logging.getLogger("sal_ros").addHandler(_ToRosLog(rclpy.logging.get_logger("sal_ros")))
    node = node_class()
    try:
        with contextlib.suppress(ExternalShutdownException):
            rclpy.spin(node)
    except RuntimeError:
        if rclpy.ok():  # Otherwise a signal has shut ROS down beneath the executor.
            raise
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


class _ToRosLog(logging.Handler):
    def __init__(self, ros_logger: Any) -> None:
        super().__init__()
        self._ros_logger = ros_logger

    def emit(self, record: logging.LogRecord) -> None:
        self._ros_logger.warning(record.getMessage())
