"""Implements `sal-ros info`, which describes a recording."""

import itertools
from pathlib import Path

import numpy as np

from sal_ros.cli.terminal import say
from sal_ros.config import Config
from sal_ros.io.source import ReadOptions
from sal_ros.io.sources import SeveralSequencesError, open_source
from sal_ros.preprocessing.registration.depth_warp import DepthWarp
from sal_ros.preprocessing.registration.registrar import needed_warp
from sal_ros.runtime.progress import activity

OFFSET_FRAMES = 30


@activity("Reading the first frames")
def show_info(path: Path, config: Config, options: ReadOptions) -> None:
    """Print what a recording holds, reading its first frames to refuse whatever `run` would."""
    try:
        source = open_source(path, config, options)
    except SeveralSequencesError as listing:
        say(listing)
        return
    for name, fact in source.facts.items():
        _show(name, fact)
    for loss in source.losses:
        _show("damage", loss)
    frames = source.frames()
    frame = next(frames)
    first = f"{frame.name}, {frame.color.shape[1]}x{frame.color.shape[0]}"
    if frame.depth is not None:
        near, far = np.nanpercentile(frame.depth, [1, 99])
        first += f", {np.isfinite(frame.depth).mean():.0%} with depth, {near:.2f} to {far:.2f} m"
    _show("first frame", first)
    if source.unit and not source.camera_names:
        needed = needed_warp(itertools.islice(itertools.chain([frame], frames), OFFSET_FRAMES))
        _show("offset", _describe(needed) if needed else "unknown: too few edges match")
    for warning in source.warnings:
        _show("warning", warning)


def _describe(needed: DepthWarp) -> str:
    across = f"{abs(needed.right):.0f} px {'left' if needed.right > 0 else 'right'}"
    along = f"{abs(needed.down):.0f} px {'up' if needed.down > 0 else 'down'}"
    scale = "" if needed.zoom == 1 else f", at {1 / needed.zoom:.0%} of its size"
    return f"the depth lies {across} and {along} of the colour{scale}"


def _show(name: str, fact: str) -> None:
    say(f"{name:<12} {fact}")
