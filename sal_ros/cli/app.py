"""Defines the commands and their options. Each command calls into a module of its own."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
import typer.core

import sal_ros
from sal_ros.cli import options as shared
from sal_ros.cli.help import CommandsWithPlainHelp
from sal_ros.cli.terminal import say
from sal_ros.errors import InputError

app = typer.Typer(
    cls=CommandsWithPlainHelp,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        say(sal_ros.__version__)
        raise typer.Exit


@app.callback()
def about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find and track unknown objects in colour and depth recordings."""


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The result folder.")] = Path(
        "sal_ros_demo"
    ),
    overwrite: shared.Overwrite = False,
) -> None:
    """Render a table-top scene and discover its objects. Needs no data."""
    from sal_ros.cli.demo import run_demo

    raise typer.Exit(run_demo(out, overwrite))


@app.command()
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
    preset: shared.Preset = None,
    config_file: shared.ConfigFile = None,
    assignments: shared.Assignments = None,
    learned: shared.Learned = None,
    no_depth: shared.NoDepth = False,
    no_poses: shared.NoPoses = False,
    depth_scale: shared.DepthScale = None,
    fps: shared.Fps = None,
    intrinsics: shared.Intrinsics = "",
    color_topic: shared.ColorTopic = "",
    depth_topic: shared.DepthTopic = "",
    info_topic: shared.InfoTopic = "",
    world_frame: shared.WorldFrame = "",
    optical_frame: shared.OpticalFrame = "",
    start: shared.Start = 0,
    end: shared.End = shared.NEVER,
    every: shared.Every = 1,
) -> None:
    """Discover the objects in one or more recordings."""
    from sal_ros.cli.batch import run_batch
    from sal_ros.cli.job import Job, run_in_terminal

    config = shared.config_of(context)
    config = config.updated({"max_proposals": proposals}) if proposals else config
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
        tuple(Path(file) for file in (config_file, intrinsics) if file and os.path.isfile(file)),
        map,
    )
    if len(inputs) > 1 or scheduler:
        raise typer.Exit(run_batch(job, inputs, jobs, scheduler))
    with job.holding_folder():
        status = run_in_terminal(job)
    raise typer.Exit(status)


@app.command()
def find(
    context: typer.Context,
    result: shared.Result,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="TEXT", help='Words such as "red mug", or a photo\'s file.', show_default=False
        ),
    ],
    as_json: shared.AsJson = False,
    config_file: shared.ConfigFile = None,
    assignments: shared.Assignments = None,
) -> None:
    """Say where a thing is, or that it is not there. Needs the extra 'learned'."""
    from sal_ros.cli.find import print_matches

    print_matches(result, " ".join(words), shared.config_of(context), as_json)


@app.command()
def count(
    context: typer.Context,
    result: shared.Result,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TEXT]", help='What to count, such as "chairs".', show_default=False
        ),
    ] = None,
    as_json: shared.AsJson = False,
    config_file: shared.ConfigFile = None,
    assignments: shared.Assignments = None,
) -> None:
    """Count the things of each kind, by the names that 'sal-ros name' or you gave them."""
    from sal_ros.cli.count import print_counts

    print_counts(result, " ".join(words) if words else None, shared.config_of(context), as_json)


@app.command()
def name(
    context: typer.Context,
    result: shared.Result,
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own names, one to a line.")
    ] = None,
    as_json: shared.AsJson = False,
    config_file: shared.ConfigFile = None,
    assignments: shared.Assignments = None,
) -> None:
    """Label the candidates that are recognised with confidence. Needs the extra 'learned'."""
    from sal_ros.cli.name import name_candidates

    name_candidates(result, vocabulary, shared.config_of(context), as_json)


class _CommandWithPairs(typer.core.TyperCommand):
    """Refuses a repeated option of two values, of which Typer would silently keep the last."""

    def parse_args(self, context: Any, words: list[str]) -> list[str]:
        for name in ("--label", "--merge"):
            if [word.partition("=")[0] for word in words].count(name) > 1:
                raise InputError(f"{name} is given twice. Use one command for each.")
        return super().parse_args(context, words)


def _correction(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


@app.command(cls=_CommandWithPairs)
def edit(
    result: shared.Result,
    label: Annotated[
        tuple[int, str] | None, _correction("ID TEXT", 'Name a candidate; "" clears its name.')
    ] = None,
    merge: Annotated[
        tuple[int, int] | None, _correction("ID ID", "List two as one, under the first id.")
    ] = None,
    reject: Annotated[
        list[int] | None, _correction("ID", "Take a candidate off the list for good.")
    ] = None,
    split: Annotated[list[int] | None, _correction("ID", "Take back a --merge.")] = None,
    restore: Annotated[list[int] | None, _correction("ID", "Take back a --reject.")] = None,
    undo: Annotated[
        int,
        typer.Option("--undo", count=True, show_default=False, help="Undo the latest correction."),
    ] = 0,
    as_json: shared.AsJson = False,
) -> None:
    """Correct a result, also for later visits. Without options, list its corrections."""
    from sal_ros.cli.edit import Requests, edit_result

    requests = Requests(undo, restore or [], split or [], merge, label, reject or [])
    edit_result(result, requests, as_json)


@app.command()
def review(
    result: shared.Result,
    port: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, max=65535, show_default=False, help="By default, a free port."
        ),
    ] = 0,
) -> None:
    """Serve the report on 127.0.0.1, with buttons to rename, merge and reject."""
    from sal_ros.cli.review import serve_review

    serve_review(result, port)


@app.command()
def export(
    result: shared.Result,
    format: Annotated[
        str,
        typer.Option(
            metavar="coco|yolo|csv|mcap|rerun", show_default=False, help="The format to write."
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="PATH", help="A new folder for coco and yolo, else a file.", show_default=False
        ),
    ],
    input: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The recording, if it is no longer where it was."),
    ] = None,
    every: Annotated[int, typer.Option(metavar="N", min=1, help="Take every N-th frame.")] = 1,
    keep_unnamed: Annotated[
        bool,
        typer.Option(
            "--keep-unnamed", help="In coco and yolo, give unnamed things the class 'object'."
        ),
    ] = False,
) -> None:
    """Write a result as a training set, a spreadsheet or a recording for a viewer."""
    from sal_ros.cli.export import export_result

    export_result(result, format.lower(), out, input, every, keep_unnamed)


@app.command()
def diff(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="A result folder.")],
    after: Annotated[
        Path, typer.Argument(metavar="AFTER", help="A result that was made with --map BEFORE.")
    ],
    as_json: shared.AsJson = False,
) -> None:
    """Show which objects were added, moved, gone or not seen since an earlier visit."""
    from sal_ros.cli.diff import print_changes

    print_changes(before, after, as_json)


@app.command()
def info(
    context: typer.Context,
    input: shared.Input,
    preset: shared.Preset = None,
    config_file: shared.ConfigFile = None,
    assignments: shared.Assignments = None,
    no_depth: shared.NoDepth = False,
    no_poses: shared.NoPoses = False,
    depth_scale: shared.DepthScale = None,
    fps: shared.Fps = None,
    intrinsics: shared.Intrinsics = "",
    color_topic: shared.ColorTopic = "",
    depth_topic: shared.DepthTopic = "",
    info_topic: shared.InfoTopic = "",
    world_frame: shared.WorldFrame = "",
    optical_frame: shared.OpticalFrame = "",
) -> None:
    """Show what a recording holds and how it will be read."""
    from sal_ros.cli.info import show_info

    show_info(input, shared.config_of(context), shared.read_options_of(context))


@app.command()
def convert(
    context: typer.Context,
    input: shared.Input,
    bag: Annotated[
        Path, typer.Argument(metavar="BAG", help="The bag folder to create.", show_default=False)
    ],
    storage: Annotated[
        str, typer.Option(metavar="mcap|sqlite3", help="Humble plays sqlite3 without a plug-in.")
    ] = "mcap",
    assignments: shared.Assignments = None,
    no_depth: shared.NoDepth = False,
    no_poses: shared.NoPoses = False,
    depth_scale: shared.DepthScale = None,
    fps: shared.Fps = None,
    intrinsics: shared.Intrinsics = "",
    color_topic: shared.ColorTopic = "",
    depth_topic: shared.DepthTopic = "",
    info_topic: shared.InfoTopic = "",
    world_frame: shared.WorldFrame = "",
    optical_frame: shared.OpticalFrame = "",
    start: shared.Start = 0,
    end: shared.End = shared.NEVER,
    every: shared.Every = 1,
) -> None:
    """Write any recording as a ROS 2 bag with registered depth, CameraInfo and TF."""
    from sal_ros.cli.convert import convert_to_bag

    raise typer.Exit(
        convert_to_bag(
            input, bag, storage, shared.config_of(context), shared.read_options_of(context)
        )
    )


@app.command()
def evaluate(
    result: Annotated[
        Path,
        typer.Argument(metavar="RESULT", help="A result folder, or a folder of saliency maps."),
    ],
    truth: Annotated[
        Path,
        typer.Option(
            metavar="PATH", help="Label images, or a Washington .mat file.", show_default=False
        ),
    ],
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where to draw the curves; by default into a result folder."
        ),
    ] = None,
) -> None:
    """Measure a result against ground truth, and print the measures as JSON."""
    from sal_ros.cli.evaluate import print_scores

    print_scores(result, truth, plot)


@app.command()
def models(
    result: shared.Result,
    show: Annotated[bool, typer.Option("--show", help="Open the meshes in a viewer.")] = False,
) -> None:
    """Clean and mesh the candidates' clouds. Needs the extra '3d'."""
    from sal_ros.cli.models import write_models

    write_models(result, show)


@app.command()
def download(
    context: typer.Context,
    roles: Annotated[
        list[str] | None,
        typer.Argument(metavar="MODEL", help="features, masks or language; by default all."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also copy them here, for another machine.")
    ] = None,
    config_file: shared.ConfigFile = None,
    assignments: shared.Assignments = None,
) -> None:
    """Fetch the pretrained networks, which runs then use. Needs the extra 'learned'."""
    from sal_ros.cli.download import download_models

    download_models(shared.config_of(context), roles or [], out)


@app.command()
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
