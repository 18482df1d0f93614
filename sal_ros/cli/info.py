"""`sal-ros info`."""

from pathlib import Path

import numpy as np

from sal_ros.cli.terminal import say
from sal_ros.config import Config
from sal_ros.io.source import ReadOptions
from sal_ros.io.sources import SeveralSequencesError, open_source


def show_info(path: Path, config: Config, options: ReadOptions) -> None:
    """Reads the first frame too, so that it refuses whatever `run` would."""
    try:
        source = open_source(path, config, options)
    except SeveralSequencesError as listing:
        say(listing)
        return
    for name, fact in source.facts.items():
        _show(name, fact)
    for loss in source.losses:
        _show("damage", loss)
    frame = next(source.frames())
    first = f"{frame.name}, {frame.color.shape[1]}x{frame.color.shape[0]}"
    if frame.depth is not None:
        near, far = np.nanpercentile(frame.depth, [1, 99])
        first += f", {np.isfinite(frame.depth).mean():.0%} with depth, {near:.2f} to {far:.2f} m"
    _show("first frame", first)
    for warning in source.warnings:
        _show("warning", warning)


def _show(name: str, fact: str) -> None:
    say(f"{name:<13}{fact}")
