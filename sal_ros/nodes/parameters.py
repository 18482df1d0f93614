"""ROS parameters, derived from the settings."""

from typing import Any

from rcl_interfaces.msg import ParameterDescriptor

from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.io.calibration import Calibration, parse_intrinsics


def declare(node: Any, name: str, default: Any, help: str) -> Any:
    """Declare a parameter that is fixed at start-up, and return its value."""
    # Dynamic typing lets `max_depth: 2` stand for 2.0, which ROS would refuse.
    descriptor = ParameterDescriptor(description=help, read_only=True, dynamic_typing=True)
    value = node.declare_parameter(name, default, descriptor).value
    if type(default) is float and type(value) is int:
        return float(value)
    if type(value) is not type(default):
        raise InputError(
            f"The parameter {name} must be of type {type(default).__name__}, not {value!r}."
        )
    return value


def declare_config(node: Any) -> Config:
    defaults = Config()
    return defaults.updated(
        {
            name: declare(node, name, value, f"{help} ({unit})" if unit else help)
            for name, value, help, unit, _ in defaults.settings()
        }
    )


def declare_intrinsics(node: Any) -> Calibration | None:
    text = declare(
        node, "intrinsics", "", "fx,fy,cx,cy or a calibration file, in place of the camera's own"
    )
    return parse_intrinsics(text) if text else None
