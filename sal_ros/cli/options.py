"""The options that several commands share."""

import functools
import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from sal_ros.config import Config
    from sal_ros.io.source import ReadOptions


def _settings(*names: str, **details: Any) -> Any:
    return typer.Option(
        *names, rich_help_panel="Settings (later wins)", show_default=False, **details
    )


def _reading(*names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Reading the input", show_default=False, **details)


def _value(kind: Any, default: Any, metavar: str, help: str) -> tuple[Any, Any, Any]:
    return kind, default, _reading(metavar=metavar, help=help)


_text = functools.partial(_value, str, "")

Command = Callable[..., None]
Input = Annotated[
    Path,
    typer.Argument(metavar="INPUT", help="A bag, a dataset folder or a video.", show_default=False),
]
Result = Annotated[
    Path, typer.Argument(metavar="RESULT", help="A result folder.", show_default=False)
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]

# The options that `config_of` and `read_options_of` read, each with its type and its default.
_SHARED: dict[str, tuple[Any, Any, Any]] = {
    "preset": (str | None, None, _settings(metavar="NAME", help="A named group of settings.")),
    "config_file": (
        Path | None,
        None,
        _settings("--config", metavar="FILE", help="A YAML file of settings."),
    ),
    "assignments": (
        list[str] | None,
        None,
        _settings("--set", metavar="KEY=VALUE", help="One setting; may be repeated."),
    ),
    "learned": (
        bool | None,
        None,
        _settings(
            "--learned/--no-learned",
            help="Use the pretrained networks, or not; by default if they have been downloaded.",
        ),
    ),
    "no_depth": (bool, False, _reading("--no-depth", help="Work from colour alone.")),
    "no_poses": (
        bool,
        False,
        _reading("--no-poses", help="Estimate the motion, though the recording has poses."),
    ),
    "depth_scale": _value(float | None, None, "METRES", "The length of one depth unit."),
    "fps": _value(float | None, None, "HZ", "The frame rate of input without time stamps."),
    "intrinsics": _text("FX,FY,CX,CY|FILE", "The colour intrinsics, or a calibration file."),
    "color_topic": _text("TOPIC", "A bag's colour topic, or several separated by commas."),
    "depth_topic": _text("TOPIC", "A bag's depth images."),
    "info_topic": _text("TOPIC", "A bag's CameraInfo for the colour images."),
    "world_frame": _text("FRAME", "The TF frame for the poses; by default map, odom or world."),
    "optical_frame": _text("FRAME", "The camera's optical frame, if the images name another."),
    "start": _value(float, 0, "SECONDS", "Begin this long after the first frame."),
    "end": _value(float, math.inf, "SECONDS", "Stop this long after the first frame."),
    "every": _value(int, 1, "N", "Take every N-th frame."),
}
SETTINGS = ("config_file", "assignments")
READING = (
    *("no_depth", "no_poses", "depth_scale", "fps", "intrinsics"),
    *("color_topic", "depth_topic", "info_topic", "world_frame", "optical_frame"),
)
SPAN = ("start", "end", "every")


def takes(*names: str) -> Callable[[Command], Command]:
    """Give a command these shared options. Their values are in its context, not its arguments."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if name not in names})

        parameters = [*inspect.signature(command).parameters.values()]
        for name in names:
            kind, default, option = _SHARED[name]
            annotation, place = Annotated[kind, option], inspect.Parameter.KEYWORD_ONLY
            parameters += [inspect.Parameter(name, place, default=default, annotation=annotation)]
        # Typer reads a command's options from these two.
        vars(with_options)["__signature__"] = inspect.Signature(parameters)
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def config_of(context: typer.Context) -> "Config":
    """Build the settings from whichever settings options the running command has."""
    from sal_ros.io.settings import load_config

    given = context.params
    file = Path(given["config_file"]) if given.get("config_file") else None
    config = load_config(given.get("preset"), file, given.get("assignments") or ())
    shorthands = {
        name: given[name]
        for name in ("depth_scale", "fps", "learned")
        if given.get(name) is not None
    }
    shorthands |= {f"use_{name}": False for name in ("depth", "poses") if given.get(f"no_{name}")}
    return config.updated(shorthands)


def read_options_of(context: typer.Context) -> "ReadOptions":
    """Build the options for reading a recording from the running command's options."""
    from sal_ros.io.geometry.calibration_files import parse_intrinsics
    from sal_ros.io.source import ReadOptions

    given = context.params
    names = given.keys() & ReadOptions.__dataclass_fields__.keys()
    calibration = parse_intrinsics(given["intrinsics"]) if given["intrinsics"] else None
    return ReadOptions(calibration, **{name: given[name] for name in names})
