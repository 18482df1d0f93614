"""Implements `sal-ros evaluate`, which scores a result or saliency maps against ground truth."""

import json
import os
import tempfile
from pathlib import Path

from sal_ros.cli.terminal import say, warn
from sal_ros.errors import InputError
from sal_ros.evaluation.maps import score_maps
from sal_ros.evaluation.results import evaluate
from sal_ros.io.folders.listing import images_in
from sal_ros.io.results.claim import files_of_result, reading_result
from sal_ros.io.results.files import PLOT, earlier_run
from sal_ros.io.results.input_files import check_apart
from sal_ros.io.results.ownership import writing_to

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def print_scores(result: Path, truth: Path, plot: Path | None) -> None:
    """Print the scores of a result folder or of saliency maps as JSON, and plot the curves."""
    if plot and (os.path.lexists(plot) or plot.suffix.lower() not in PLOT_SUFFIXES):
        raise InputError(
            f"Cannot draw to {plot}. Give a new file that ends in {' or '.join(PLOT_SUFFIXES)}."
        )
    if plot and plot.suffix.lower() == ".png":
        check_apart(plot.parent, truth, with_parent=False)
    with reading_result(result):
        run = earlier_run(result)
        if not run and not images_in(result):
            raise InputError(
                f"{result} holds no result. Give the --out folder of 'run' or 'saliency'."
            )
        if run and plot and not run.get("proposals"):
            raise InputError(f"{result} has no proposals to plot. Run again with --proposals 50.")
        if not run:
            scores = score_maps(result, truth, plot)
        elif run.get("proposals") and not plot:
            scores, plot = _evaluate_with_own_plot(result, truth)
        else:
            scores = evaluate(result, truth, plot)
    for line in json.dumps(scores, indent=2).splitlines():
        say(line)
    if plot:
        warn(f"The curves are in {plot}.")


def _evaluate_with_own_plot(result: Path, truth: Path) -> tuple[dict[str, float], Path | None]:
    """Return the scores and the plot's path in the result folder, or None if it is unwritable."""
    files = files_of_result(result)
    with tempfile.NamedTemporaryFile(suffix=".png") as drawn:
        scores = evaluate(result, truth, Path(drawn.name))
        try:
            with writing_to(result):
                files.write(PLOT, drawn.read())
        except InputError as error:
            warn(f"The curves are not drawn; --plot FILE draws them elsewhere. {error}")
            return scores, None
    return scores, result / PLOT
