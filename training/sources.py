"""The data that the models are fitted on, and the simulator's seeds for each model."""

import functools
from pathlib import Path
from typing import NamedTuple

from sal_ros.io.images import read_image
from sal_ros.io.sources import open_source
from sal_ros.simulation.scene import Assets
from training.assets import load_assets
from training.collages import Labelled

HELD_OUT_EVERY = 6  # One of OSD's stills in so many is held out for calibration.


class Seeds(NamedTuple):
    """The first seed and the number of scenes, at an effort of 1."""

    first: int
    scenes: int


# No two ranges meet, so each model is fitted on scenes that the earlier ones have never seen, and
# learns how far to trust them. Calibration is on scenes that none has seen.
NETWORK_SEEDS = Seeds(10_000_000, 130)
WEARER_SEEDS = Seeds(11_000_000, 120)
STILL_SEEDS, HELD_OUT_STILL_SEEDS = Seeds(12_000_000, 270), Seeds(13_000_000, 25)
COLOR_SEEDS, HELD_OUT_COLOR_SEEDS = Seeds(14_000_000, 90), Seeds(15_000_000, 10)
CLIP_SEEDS, HELD_OUT_CLIP_SEEDS = Seeds(16_000_000, 450), Seeds(17_000_000, 60)
WALK_SEEDS, HELD_OUT_WALK_SEEDS = Seeds(18_000_000, 108), Seeds(19_000_000, 21)
# Without depth a walk takes longer, as SAM runs too. The models of the two kinds share no input.
COLOR_WALK_SEEDS, HELD_OUT_COLOR_WALK_SEEDS = Seeds(18_000_000, 36), Seeds(19_000_000, 7)


class Sources(NamedTuple):
    """The folders of the five datasets, and how much of the simulator's output is used."""

    osd_learn: Path
    ycb: Path
    coco: Path
    hololens: Path
    nyu: Path
    work: Path  # a folder for intermediate results
    effort: float = 1.0  # a factor on all numbers of scenes and of training steps

    def checked(self) -> "Sources":
        """Return these sources, or exit at once if a folder lacks its data: fitting takes long."""
        for folder, pattern in [
            (self.ycb, "**/textured.obj"),
            (self.coco, "**/instances_*.json"),
            (self.osd_learn, "labels/*.png"),
            (self.hololens, "images/*.png"),
            (self.nyu, "00000.jpg"),
        ]:
            if not any(folder.glob(pattern)):
                raise SystemExit(f"{folder} holds no {pattern}. See docs/contributing.md.")
        return self

    def scaled(self, count: int) -> int:
        """Return a number of scenes or steps at this effort."""
        return max(round(self.effort * count), 2)

    def seeds(self, seeds: Seeds) -> range:
        """Return the simulator's seeds at this effort."""
        return range(seeds.first, seeds.first + self.scaled(seeds.scenes))

    @property
    def start(self) -> Path:
        """The folder with the networks' weights as they were before this fit."""
        return self.work / "start"

    @property
    def assets(self) -> Assets:
        """The scans and photographs for the simulator."""
        return load_assets(self.ycb, self.coco)

    def real_stills(self, held_out: bool) -> list[Labelled]:
        """Return OSD's labelled stills: either the held-out ones or those for fitting."""
        stills = enumerate(_read_stills(self.osd_learn))
        return [still for number, still in stills if (number % HELD_OUT_EVERY == 0) == held_out]


@functools.cache
def _read_stills(frame_set: Path) -> list[Labelled]:
    frames = open_source(frame_set).frames()
    return [Labelled(frame, read_image(frame_set / f"labels/{frame.name}.png")) for frame in frames]
