"""Message packages that the nodes can do without. Each is None where it is not installed."""

import importlib
from typing import Any


def _import(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        return None


def install_hint(package: str) -> str:
    """Return a sentence that tells the user how to install a missing ROS package."""
    return f"Run 'rosdep install --from-paths src -i' in your workspace to get {package}."


vision_msgs = _import("vision_msgs.msg")
OccupancyGrid: Any = getattr(_import("nav_msgs.msg"), "OccupancyGrid", None)
TFMessage = getattr(_import("tf2_msgs.msg"), "TFMessage", None)
