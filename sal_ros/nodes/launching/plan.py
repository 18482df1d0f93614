"""Plans which nodes a launch file starts, and with which parameters.

Later sources win: a node's defaults, the preset, the `config` file, the given arguments. ROS cannot
be left to merge these, since it orders values by their section's name and not by their file.
"""

import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ament_index_python import PackageNotFoundError, get_package_share_directory

from sal_ros.config import Config
from sal_ros.config.base import AUTO
from sal_ros.errors import InputError, unknown_name
from sal_ros.io.node_parameters import (
    RECOGNISER_NAMES,
    DiscoveryParameters,
    PlayerParameters,
    RecogniserParameters,
)
from sal_ros.io.text_files import parse_yaml
from sal_ros.nodes.launching.parameter_file import ParameterFile

# The parameter that each launch argument sets.
_CAMERA_ARGUMENTS = {
    "color": "color.topic",
    "color_transport": "color.transport",
    "use_sim_time": "use_sim_time",
    "autostart": "autostart",
}
ARGUMENTS = {
    "discovery": {
        **_CAMERA_ARGUMENTS,
        "depth": "depth.topic",
        "camera_info": "color.info_topic",
        "depth_transport": "depth.transport",
        **{name: name for name in ("world_frame", "optical_frame", "output_dir", "queue_size")},
        **{name: name for name in ("cameras", "map", "learned", "vocabulary", "triggered")},
    },
    "saliency": {**_CAMERA_ARGUMENTS, "method": "saliency.method"},
    "replay": {
        **{name: name for name in ("input", "output_dir", "rate", "loop", "save_labels")},
        **{name: name for name in ("world_frame", "map", "learned", "vocabulary")},
    },
}
_DEFAULTS = {
    "use_sim_time": False,
    **Config().by_name(),
    **DiscoveryParameters().by_name(),
    **PlayerParameters().by_name(),
    **RecogniserParameters().by_name(),
}
_REPLAY_DEFAULTS = {"output_dir": "sal_ros_results", "rate": 0.0, "save_labels": True}
_RVIZ_TOPICS = ("debug_image", "saliency", "markers", "surface_markers", "cloud", "coverage")


class PlannedNode(NamedTuple):
    """A node to start, with its merged parameters."""

    package: str
    executable: str
    name: str
    namespace: str
    parameters: dict[str, Any]
    arguments: tuple[str, ...] = ()
    remappings: tuple[tuple[str, str], ...] = ()

    def write_parameters(self, folder: Path) -> Path:
        """Write the parameters to a new file in `folder` and return its path.

        The file is JSON, which is YAML with every string quoted, so a folder called 08 stays text.
        """
        content = {_full_name(self.namespace, self.name): {"ros__parameters": self.parameters}}
        text = json.dumps(content, indent=2, ensure_ascii=False, default=str)
        handle, path = tempfile.mkstemp(".yaml", f"{self.name}_", folder)
        with open(handle, "w", encoding="utf-8") as file:
            file.write(text)
        return Path(path)


class Plan(NamedTuple):
    """The nodes that a launch file starts, and the warnings that it prints first."""

    nodes: list[PlannedNode]
    warnings: list[str]
    # If true, a failing node ends the launch. Otherwise a robot's other nodes carry on.
    fails_together: bool


def plan_launch(kind: str, given: Mapping[str, str]) -> Plan:
    """Plan the launch file `kind`, which is "discovery", "saliency" or "replay".

    `given` holds the launch arguments. An argument that sets a parameter is in it only if the user
    gave it, so that its default does not override the `config` file.
    """
    namespace = _namespace(given)
    chosen = {
        parameter: _typed(argument, given[argument], _DEFAULTS[parameter])
        for argument, parameter in ARGUMENTS[kind].items()
        if argument in given
    }
    names = ["discovery", "player"] if kind == "replay" else [_checked_name("name", given["name"])]
    has_recogniser = kind != "saliency" and _typed("recogniser", given["recogniser"], False)
    if has_recogniser:
        names.append("recogniser" if names[0] == "discovery" else f"{names[0]}_recogniser")
    full_names = [_full_name(namespace, name) for name in names]
    from_file, warnings = _read_config(given["config"], full_names, ARGUMENTS[kind])
    if kind == "replay":
        naming = {"named_by": names[-1]} if has_recogniser else {}
        nodes = _replay(namespace, from_file[0], from_file[1] | naming, chosen)
    else:
        values = _over_preset(given["camera"], from_file[0] | chosen)
        nodes = [PlannedNode("sal_ros", f"{kind}_node", names[0], namespace, values)]
    if has_recogniser:
        nodes.append(_recogniser(nodes[0], names[-1], from_file[-1] | chosen, kind == "replay"))
    if kind != "saliency" and _typed("rviz", given["rviz"], False):
        nodes.append(_rviz(nodes[0], given["rviz_frame"], kind == "replay"))
    return Plan(nodes, warnings, fails_together=kind == "replay")


def _read_config(
    path: str, nodes: list[str], arguments: Mapping[str, str]
) -> tuple[list[dict[str, Any]], list[str]]:
    """Return each node's values from the `config` file, and the warnings about that file."""
    if not (path := _typed("config", path, "")):
        return [{} for _ in nodes], []
    file = ParameterFile(Path(path).expanduser())
    warnings = file.check(nodes, arguments)
    return [file.values_for(node) for node in nodes], warnings


def _over_preset(camera: str, values: dict[str, Any]) -> dict[str, Any]:
    presets = {path.stem: path for path in _config_folder().glob("cameras/*.yaml")}
    if camera not in presets:
        raise unknown_name("camera", camera, presets)
    preset = ParameterFile(presets[camera]).values_for("/any")
    if preset.get("color.info_topic") == f"{preset['color.topic']}/camera_info":
        # The CameraInfo topic follows the image topic, or a second camera would get the first one's
        # intrinsics.
        image = str(values.get("color.topic", preset["color.topic"]))
        preset["color.info_topic"] = f"{image.removesuffix('/compressed')}/camera_info"
    return preset | values


def _replay(
    namespace: str, discovery: dict[str, Any], player: dict[str, Any], chosen: dict[str, Any]
) -> list[PlannedNode]:
    """Plan a replay. The player reads the images, so it gets discovery's settings too."""
    player = _REPLAY_DEFAULTS | discovery | player | chosen | {"consumer": "discovery"}
    discovery = _REPLAY_DEFAULTS | discovery | chosen | {"subscribe": False}
    if not player.get("input"):
        raise InputError("A replay needs a recording. Give input:=PATH.")
    return [
        PlannedNode("sal_ros", "discovery_node", "discovery", namespace, discovery),
        PlannedNode("sal_ros", "player_node", "player", namespace, player),
    ]


def _recogniser(
    discovery: PlannedNode, name: str, own: dict[str, Any], is_replay: bool
) -> PlannedNode:
    values = {k: v for k, v in (discovery.parameters | own).items() if k in RECOGNISER_NAMES}
    values |= {"discovery": discovery.name, "ends_with_discovery": is_replay}
    return PlannedNode("sal_ros", "recogniser_node", name, discovery.namespace, values)


def _rviz(shown: PlannedNode, frame: str, is_replay: bool) -> PlannedNode:
    try:
        get_package_share_directory("rviz2")
    except PackageNotFoundError:  # RViz is no dependency of ours, since most robots have no screen.
        raise InputError(
            "RViz is not installed. Run 'sudo apt install ros-$ROS_DISTRO-rviz2', "
            "or leave out rviz:=true."
        ) from None
    return PlannedNode(
        "rviz2",
        "rviz2",
        f"{shown.name}_rviz",
        shown.namespace,
        {"use_sim_time": is_replay or shown.parameters.get("use_sim_time", False)},
        ("-d", str(_config_folder() / "discovery.rviz"), "-f", frame),
        tuple((f"discovery/{topic}", f"{shown.name}/{topic}") for topic in _RVIZ_TOPICS),
    )


def _typed(argument: str, text: str, default: Any) -> Any:
    """Parse a launch argument as the type of `default`.

    `ros2 launch` refuses `name:=`, so a pair of quotes stands for the empty string.
    """
    if re.search("[\ud800-\udfff]", text):
        raise InputError(f"{argument} is not UTF-8, which ROS needs. Rename it, or link to it.")
    is_switch = default == AUTO
    if is_switch and text.lower() == AUTO:
        return AUTO
    if isinstance(default, str) and not is_switch:
        return "" if text in ("''", '""') else text
    value = parse_yaml(text.lower(), f"The argument {argument}")
    if isinstance(default, bool) or is_switch:
        if value not in (True, False):  # 1 and 0 pass too, as in launch's own conditions.
            choices = "true, false or auto" if is_switch else "true or false"
            raise InputError(f"{argument} must be {choices}, not {text!r}.")
        return bool(value)
    if not isinstance(value, int | float):
        raise InputError(f"{argument} must be a number, not {text!r}.")
    return value


def _namespace(given: Mapping[str, str]) -> str:
    """Return the absolute namespace; a relative one lies within the including file's."""
    own = _typed("namespace", given["namespace"], "")
    whole = own if own.startswith("/") else f"{given.get('ros_namespace') or ''}/{own}"
    return "/" + "/".join(_checked_name("namespace", part) for part in whole.split("/") if part)


def _checked_name(argument: str, name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise InputError(
            f"{name!r} is no {argument} in ROS. Use letters, digits and underscores, "
            "and begin with a letter."
        )
    return name


def _full_name(namespace: str, name: str) -> str:
    return f"{namespace.rstrip('/')}/{name}"


def _config_folder() -> Path:
    return Path(get_package_share_directory("sal_ros")) / "config"
