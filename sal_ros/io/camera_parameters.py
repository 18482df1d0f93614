"""Resolves the parameters of each of a node's several cameras, such as `front.color.topic`."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from sal_ros.config import Config
from sal_ros.data.camera_names import MOST_CAMERAS, check_camera_name
from sal_ros.errors import InputError
from sal_ros.io.node_parameters import NODE_PARAMETERS, DiscoveryParameters

_TOPICS = ("color.topic", "color.info_topic", "depth.topic", "depth.info_topic")
_UNSHARED = ("optical_frame", "ignore_mask")
PER_CAMERA = (
    *_TOPICS,
    *_UNSHARED,
    "color.transport",
    "depth.transport",
    "intrinsics",
    "reliability",
    "triggered",
)
_TAKEN = {name.partition(".")[0] for name in (*NODE_PARAMETERS, *Config().by_name())}


def is_node_parameter(name: str) -> bool:
    """Return whether a name is a parameter of a node or a camera, rather than a setting."""
    camera, _, rest = name.partition(".")
    return name in NODE_PARAMETERS or (rest in PER_CAMERA and camera not in _TAKEN)


def camera_parameters(
    shared: DiscoveryParameters, given: Mapping[str, Any]
) -> dict[str, DiscoveryParameters]:
    """Return the parameters of each camera that `shared.cameras` names.

    A camera takes the node's values, with its name as the topics' namespace, unless `given` has a
    value under `CAMERA.PARAMETER`.
    """
    names, values = re.findall(r"[^\s,;\[\]'\"]+", shared.cameras), shared.by_name()
    if len(set(names)) < len(names) or len(names) > MOST_CAMERAS:
        raise InputError(f"Name each camera once, and at most {MOST_CAMERAS}: {shared.cameras!r}.")
    cameras = {}
    for name in names:
        check_camera_name(name)
        if name in _TAKEN:
            raise InputError(f"{name!r} is the name of a parameter. Give the camera another.")
        if key := next(filter(values.get, _UNSHARED), None):
            raise InputError(f"One {key} does not fit several cameras. Set {name}.{key} instead.")
        own = {key: posixpath.join(name, values[key]) for key in _TOPICS if values[key]}
        own |= {key: given[f"{name}.{key}"] for key in PER_CAMERA if f"{name}.{key}" in given}
        cameras[name] = shared.updated(own)
    if len({each.color.topic for each in cameras.values()}) < len(cameras):
        raise InputError(f"Two cameras have one colour topic. Set {names[-1]}.color.topic.")
    return cameras
