"""`sal-ros evaluate`."""

import json
import sys
from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.evaluation.maps import score_maps
from sal_ros.evaluation.results import evaluate
from sal_ros.io.folders.listing import images_in
from sal_ros.io.ownership import PLOT
from sal_ros.io.result_files import earlier_run

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def print_scores(result: Path, truth: Path, plot: Path | None) -> None:
    if plot and (plot.exists() or plot.suffix.lower() not in PLOT_SUFFIXES):
        raise InputError(
            f"Cannot draw to {plot}. Give a new file that ends in {' or '.join(PLOT_SUFFIXES)}."
        )
    run = earlier_run(result)
    if not run and not (result.is_dir() and images_in(result)):
        raise InputError(f"{result} holds no result. Give the --out folder of 'run' or 'saliency'.")
    if run and plot and not run.get("proposals"):
        raise InputError(f"{result} has no proposals to plot. Run again with --proposals 50.")
    if run and run.get("proposals"):
        plot = plot or result / PLOT
    scores = evaluate(result, truth, plot) if run else score_maps(result, truth, plot)
    print(json.dumps(scores, indent=2))
    if plot:
        print(f"The curves are in {plot}.", file=sys.stderr)
