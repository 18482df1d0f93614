"""The options of `sal-ros saliency`."""

from pathlib import Path
from typing import Annotated

import typer

from sal_ros.cli import options as shared


def saliency(
    context: typer.Context,
    images: Annotated[Path, typer.Argument(metavar="IMAGE_OR_FOLDER", show_default=False)],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where NAME.png is written.", show_default=False)
    ],
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="Short for --set saliency.method=NAME.", show_default=False
        ),
    ] = "",
    overlay: Annotated[
        bool, typer.Option("--overlay", help="Also write heat maps, as DIR/overlays/NAME.png.")
    ] = False,
    overwrite: shared.Overwrite = False,
    preset: shared.Preset = None,
    config_file: shared.ConfigFile = None,
    assignments: shared.Assignments = None,
) -> None:
    """Write a saliency map for each image."""
    from sal_ros.cli.saliency import write_maps

    config = shared.config_of(context).updated({"saliency.method": method} if method else {})
    raise typer.Exit(write_maps(images, out, config, overwrite, overlay))
