"""ROS parameters, derived from the settings and from a node's own group."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)

from sal_ros.config import Config
from sal_ros.config.base import Setting
from sal_ros.discovery import check_config
from sal_ros.errors import InputError, unknown_name
from sal_ros.io.camera_parameters import PER_CAMERA, camera_parameters
from sal_ros.io.geometry.calibration_files import parse_intrinsics
from sal_ros.io.messages.tf import frame_name
from sal_ros.io.node_parameters import NODE_PARAMETERS, DiscoveryParameters, NodeParameters
from sal_ros.io.source import ReadOptions
from sal_ros.nodes.runtime.rclpy_private import given_parameters

Own = TypeVar("Own", bound=NodeParameters)
_SETTINGS = {setting.name for setting in Config().settings()}


def read_options(parameters: NodeParameters, **topics: Any) -> ReadOptions:
    """Build the options for reading frames from a node's parameters and any topic names."""
    return ReadOptions(
        parse_intrinsics(parameters.intrinsics) if parameters.intrinsics else None,
        world_frame=frame_name(parameters.world_frame),
        optical_frame=frame_name(parameters.optical_frame),
        **topics,
    )


class Parameters(Generic[Own]):
    """Declares a node's ROS parameters and follows their changes.

    `config` holds the library's settings and `own` the node's own parameters. Both only ever hold
    values that have passed their checks.
    """

    def __init__(self, node: Any, defaults: Own, on_change: Callable[[], None]) -> None:
        """The node's `has_use_for` and `can_change` choose among the parameters by name."""
        self.config, self.own, self._on_change = Config(), defaults, on_change
        given = given_parameters(node)
        self._names = {
            setting.name for setting in self._settings() if node.has_use_for(setting.name)
        }
        if isinstance(given.get("cameras"), list):
            given["cameras"] = ",".join(map(str, given["cameras"]))
        self._update(given)
        self.cameras: dict[str, DiscoveryParameters] = {}
        if isinstance(self.own, DiscoveryParameters):
            self.cameras = camera_parameters(self.own, given)
        of_cameras = {
            f"{name}.{setting.name}": setting
            for name, camera in self.cameras.items()
            for setting in camera.settings()
            if setting.name in PER_CAMERA
        }
        for name in sorted(given.keys() - _SETTINGS - NODE_PARAMETERS - of_cameras.keys()):
            known = [*self._names, *of_cameras]
            node.get_logger().warning(str(unknown_name("parameter", name, known)))
        for name, setting in of_cameras.items():
            descriptor = _descriptor(setting, can_change=False)
            node.declare_parameter(name, setting.value, descriptor, ignore_override=True)
        for setting in self._settings():
            if setting.name in self._names:
                descriptor = _descriptor(setting, node.can_change(setting.name))
                node.declare_parameter(
                    setting.name, setting.value, descriptor, ignore_override=True
                )
        node.add_on_set_parameters_callback(self._change)

    def _settings(self) -> list[Setting]:
        return [*self.config.settings(), *self.own.settings()]

    def _update(self, values: dict[str, Any]) -> None:
        """Apply all of the values, or raise InputError and apply none."""
        ours = values.keys() & self._names
        config = self.config.updated({name: values[name] for name in ours & _SETTINGS})
        own = self.own.updated({name: values[name] for name in ours - _SETTINGS})
        check_config(config)
        self.config, self.own = config, own

    def _change(self, parameters: list[Any]) -> Any:
        try:
            self._update({parameter.name: parameter.value for parameter in parameters})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._on_change()
        return SetParametersResult(successful=True)


def _descriptor(setting: Setting, can_change: bool) -> Any:
    _, value, help, unit, limits = setting
    descriptor = ParameterDescriptor(
        description=f"{help} ({unit})" if unit else help,
        read_only=not can_change,
        # This lets `max_depth 2` stand for 2.0, which ROS would refuse.
        dynamic_typing=isinstance(value, float),
    )
    if limits and isinstance(value, float):
        low, high = map(float, limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif limits:
        descriptor.integer_range = [IntegerRange(from_value=limits[0], to_value=limits[1], step=1)]
    return descriptor
