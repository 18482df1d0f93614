"""Declares the commands that read recordings and images. Each calls into a module of its own."""

import os
from pathlib import Path
from typing import Annotated

import typer

from sal_ros.cli import options as shared


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The result folder.")] = Path(
        "sal_ros_demo"
    ),
    overwrite: shared.Overwrite = False,
) -> None:
    """Render a table-top scene and discover its objects. Needs no data."""
    from sal_ros.cli.demo import run_demo

    raise typer.Exit(run_demo(out, overwrite))


@shared.takes("preset", *shared.SETTINGS, "learned", *shared.READING, *shared.SPAN)
def run(
    context: typer.Context,
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT", help="One or more bags, dataset folders or videos.", show_default=False
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR",
            help="The result folder; with several inputs, their parent.",
            show_default=False,
        ),
    ],
    map: Annotated[
        Path | None,
        typer.Option(metavar="EARLIER", help="Continue this result's map, without changing it."),
    ] = None,
    stills: Annotated[
        bool, typer.Option("--stills", help="The frames are unrelated: track nothing.")
    ] = False,
    proposals: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, max=1000, help="Also write each frame's N best proposals."
        ),
    ] = 0,
    video: Annotated[
        bool, typer.Option("--video", help="Also write the overlay as overlay.mp4.")
    ] = False,
    overwrite: shared.Overwrite = False,
    jobs: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many inputs to work on at once.")
    ] = 1,
    ignore: Annotated[
        Path | None,
        typer.Option(
            metavar="IMAGE",
            help="A mask, white on the pixels to ignore; for several cameras, a folder of masks.",
        ),
    ] = None,
    scheduler: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS", help="Run the inputs on this Dask cluster.", show_default=False
        ),
    ] = "",
) -> None:
    """Discover the objects in one or more recordings."""
    from sal_ros.cli.batch import run_batch
    from sal_ros.cli.job import Job, run_in_terminal

    config = shared.config_of(context)
    config = config.updated({"max_proposals": proposals}) if proposals else config
    files = context.params["config_file"], context.params["intrinsics"]
    job = Job(
        inputs[0],
        out,
        config,
        shared.read_options_of(context),
        stills,
        proposals,
        video,
        overwrite,
        ignore,
        tuple(Path(file) for file in files if file and os.path.isfile(file)),
        map,
    )
    if len(inputs) > 1 or scheduler:
        raise typer.Exit(run_batch(job, inputs, jobs, scheduler))
    with job.holding_folder():
        status = run_in_terminal(job)
    raise typer.Exit(status)


@shared.takes("preset", *shared.SETTINGS, *shared.READING)
def info(
    context: typer.Context,
    input: shared.Input,
) -> None:
    """Show what a recording holds and how it will be read."""
    from sal_ros.cli.info import show_info

    show_info(input, shared.config_of(context), shared.read_options_of(context))


@shared.takes("assignments", *shared.READING, *shared.SPAN)
def convert(
    context: typer.Context,
    input: shared.Input,
    bag: Annotated[
        Path, typer.Argument(metavar="BAG", help="The bag folder to create.", show_default=False)
    ],
    storage: Annotated[
        str, typer.Option(metavar="mcap|sqlite3", help="Humble plays sqlite3 without a plug-in.")
    ] = "mcap",
) -> None:
    """Write any recording as a ROS 2 bag with registered depth, CameraInfo and TF."""
    from sal_ros.cli.convert import convert_to_bag

    raise typer.Exit(
        convert_to_bag(
            input, bag, storage, shared.config_of(context), shared.read_options_of(context)
        )
    )


@shared.takes(*shared.SETTINGS)
def download(
    context: typer.Context,
    roles: Annotated[
        list[str] | None,
        typer.Argument(metavar="MODEL", help="features, masks or language; by default all."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also copy them here, for another machine.")
    ] = None,
) -> None:
    """Fetch the pretrained networks, which runs then use. Needs the extra 'learned'."""
    from sal_ros.cli.download import download_models

    download_models(shared.config_of(context), roles or [], out)


@shared.takes("preset", *shared.SETTINGS)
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
) -> None:
    """Write a saliency map for each image."""
    from sal_ros.cli.saliency import write_maps

    config = shared.config_of(context).updated({"saliency.method": method} if method else {})
    raise typer.Exit(write_maps(images, out, config, overwrite, overlay))
