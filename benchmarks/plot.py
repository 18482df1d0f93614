"""Draws the picture of the comparison with the peers."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

CAMERA_PERIOD = 1000 / 30  # ms


def plot_comparison(
    masks: dict[str, tuple[float, float]], boxes: dict[str, np.ndarray], path: Path
) -> None:
    """Write to `path` a plot of mask recall against time, and of box recall against proposals.

    `masks` has each method's milliseconds and recall, and `boxes` its recall by number of boxes.
    """
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    colors = {name: f"C{number}" for number, name in enumerate(masks | boxes)}
    for name, point in masks.items():
        left.scatter(*point, s=70, color=colors[name], label=name, zorder=2)
    left.axvline(CAMERA_PERIOD, color="grey", linestyle=":", label="30 Hz")
    left.set(title="Masks on the kitchen", xlabel="milliseconds per frame", xlim=(10, 1000))
    for name, curve in boxes.items():
        right.plot(np.arange(1, len(curve) + 1), curve, color=colors[name], label=name)
    right.set(title="Boxes on the kitchen", xlabel="proposals per frame")
    for axes, corner in [(left, "upper right"), (right, "lower right")]:
        axes.set(xscale="log", ylabel="recall, per cent", ylim=(0, 102))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.grid(alpha=0.3)
        axes.legend(loc=corner, fontsize="small")
    figure.savefig(path, dpi=110)
