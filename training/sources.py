"""The data that the models are fitted on, and the simulator's seeds for each model."""

import functools
from pathlib import Path
from typing import NamedTuple

from sal_ros.io.images import read_image
from sal_ros.io.sources import open_source
from sal_ros.simulation.scene import Assets
from training.assets import load_assets
from training.collages import Labelled

# No two ranges meet, so each model is fitted on rooms that the earlier ones have never seen, and
# learns how far to trust them. Calibration is on rooms that none has seen.
NETWORK_SEEDS = range(1_000_000, 1_000_900)
STILL_SEEDS = range(2_000_000, 2_000_400)
HELD_OUT_STILL_SEEDS = range(2_100_000, 2_100_040)
WALK_SEEDS = range(3_000_000, 3_000_240)
HELD_OUT_WALK_SEEDS = range(3_100_000, 3_100_060)
WEARER_SEEDS = range(7_000_000, 7_000_640)  # for the head and the colour network
ROOM_SEEDS = range(1_100_000, 1_100_170)  # for the head and the colour network
COLOR_SEEDS = range(7_100_000, 7_100_210)
HELD_OUT_COLOR_SEEDS = range(7_200_000, 7_200_030)
COLOR_WALK_SEEDS = range(7_300_000, 7_300_120)
HELD_OUT_COLOR_WALK_SEEDS = range(7_400_000, 7_400_030)
HELD_OUT_EVERY = 6  # One real still in so many is held out for calibration.


class Sources(NamedTuple):
    """The folders of the four datasets that the models are fitted on."""

    osd_learn: Path
    ycb: Path
    coco: Path
    hololens: Path

    def checked(self) -> "Sources":
        """Return these sources, or exit at once if a folder lacks its data: fitting takes hours."""
        for folder, found, what in [
            (self.ycb, self.assets.scans, "YCB's textured.obj files"),
            (self.coco, self.assets.photos, "COCO's photos and instances_*.json"),
            (self.osd_learn, list(self.osd_learn.glob("labels/*.png")), "labels"),
            (self.hololens, list(self.hololens.glob("images/*.png")), "the walk's images"),
        ]:
            if not found:
                raise SystemExit(f"{folder} holds none of {what}. See docs/contributing.md.")
        return self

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
