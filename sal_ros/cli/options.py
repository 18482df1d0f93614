"""The options that several commands share."""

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


Input = Annotated[
    Path,
    typer.Argument(metavar="INPUT", help="A bag, a dataset folder or a video.", show_default=False),
]
Result = Annotated[
    Path, typer.Argument(metavar="RESULT", help="A result folder.", show_default=False)
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]

Preset = Annotated[str | None, _settings(metavar="NAME", help="A named group of settings.")]
ConfigFile = Annotated[
    Path | None, _settings("--config", metavar="FILE", help="A YAML file of settings.")
]
Assignments = Annotated[
    list[str] | None, _settings("--set", metavar="KEY=VALUE", help="One setting; may be repeated.")
]

Learned = Annotated[
    bool | None,
    _settings(
        "--learned/--no-learned",
        help="Use the pretrained networks, or not; by default if they have been downloaded.",
    ),
]

NoDepth = Annotated[bool, _reading("--no-depth", help="Work from colour alone.")]
NoPoses = Annotated[
    bool, _reading("--no-poses", help="Estimate the motion, though the folder has poses.")
]
DepthScale = Annotated[
    float | None, _reading(metavar="METRES", help="The length of one depth unit.")
]
Fps = Annotated[
    float | None, _reading(metavar="HZ", help="The frame rate of input without time stamps.")
]
Intrinsics = Annotated[
    str,
    _reading(metavar="FX,FY,CX,CY|FILE", help="The colour intrinsics, or a calibration file."),
]
ColorTopic = Annotated[
    str, _reading(metavar="TOPIC", help="A bag's colour topic, or several separated by commas.")
]
DepthTopic = Annotated[str, _reading(metavar="TOPIC", help="A bag's depth images.")]
InfoTopic = Annotated[
    str, _reading(metavar="TOPIC", help="A bag's CameraInfo for the colour images.")
]
WorldFrame = Annotated[
    str, _reading(metavar="FRAME", help="Take the camera's poses from TF, in this frame.")
]
OpticalFrame = Annotated[
    str, _reading(metavar="FRAME", help="The camera's optical frame, if the images name another.")
]
Start = Annotated[float, _reading(metavar="SECONDS", help="Begin this long after the first frame.")]
End = Annotated[float, _reading(metavar="SECONDS", help="Stop this long after the first frame.")]
Every = Annotated[int, _reading(metavar="N", help="Take every N-th frame.")]

NEVER = float("inf")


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
