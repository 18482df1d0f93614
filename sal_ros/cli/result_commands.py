"""Declares the commands that work on a finished result. Each calls into a module of its own."""

from pathlib import Path
from typing import Annotated, Any

import typer
import typer.core

from sal_ros.cli import options as shared
from sal_ros.errors import InputError


@shared.takes(*shared.SETTINGS)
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
) -> None:
    """Say where a thing is, or that it is not there. Needs the extra 'learned'."""
    from sal_ros.cli.find import print_matches

    print_matches(result, " ".join(words), shared.config_of(context), as_json)


@shared.takes(*shared.SETTINGS)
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
) -> None:
    """Count the things of each kind, by the names that 'sal-ros name' or you gave them."""
    from sal_ros.cli.count import print_counts

    print_counts(result, " ".join(words) if words else None, shared.config_of(context), as_json)


@shared.takes(*shared.SETTINGS)
def name(
    context: typer.Context,
    result: shared.Result,
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own names, one to a line.")
    ] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Label the candidates that are recognised with confidence. Needs the extra 'learned'."""
    from sal_ros.cli.name import name_candidates

    name_candidates(result, vocabulary, shared.config_of(context), as_json)


class CommandWithPairs(typer.core.TyperCommand):
    """Refuses a repeated option of two values, of which Typer would silently keep the last."""

    def parse_args(self, context: Any, words: list[str]) -> list[str]:
        """Check the command line, and then parse it."""
        for name in ("--label", "--merge"):
            if [word.partition("=")[0] for word in words].count(name) > 1:
                raise InputError(f"{name} is given twice. Use one command for each.")
        return super().parse_args(context, words)


def _correction(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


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


def models(
    result: shared.Result,
    show: Annotated[bool, typer.Option("--show", help="Open the meshes in a viewer.")] = False,
) -> None:
    """Clean and mesh the candidates' clouds. Needs the extra '3d'."""
    from sal_ros.cli.models import write_models

    write_models(result, show)
