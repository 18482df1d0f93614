"""Refits all models into `sal_ros/models`, each on the output of the earlier ones.

A run that is stopped goes on from its last finished stage. See docs/contributing.md.
"""

import argparse
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sal_ros.models.boosted_trees import MODELS
from training.confirmation import refit_confirmation
from training.fusion import refit_fusion
from training.network_data import film_photos, render_scenes
from training.network_stages import refit_color_network, refit_depth_network, refit_head
from training.proposals import refit_proposals
from training.room_photos import outline_boxes
from training.sources import Sources

STAGES: dict[str, Callable[[Sources], None]] = {
    "scenes": render_scenes,
    "masks": outline_boxes,
    "photos": film_photos,
    "head": refit_head,
    "depth_network": refit_depth_network,
    "depth_proposals": partial(refit_proposals, has_depth=True),
    "depth_fusion": partial(refit_fusion, has_depth=True),
    "depth_confirmation": partial(refit_confirmation, has_depth=True),
    "color_network": refit_color_network,
    "color_proposals": partial(refit_proposals, has_depth=False),
    "color_fusion": partial(refit_fusion, has_depth=False),
    "color_confirmation": partial(refit_confirmation, has_depth=False),
}


def refit(sources: Sources, anew: bool) -> None:
    """Run the stages that the work folder does not list as done, and print how long each took.

    The networks start from the packaged weights, or with `anew` from random ones.
    """
    if not sources.start.exists():
        shutil.copytree(MODELS, sources.start, ignore=shutil.ignore_patterns("*" if anew else ""))
    for name, stage in STAGES.items():
        done = sources.work / f"{name}.done"
        if not done.exists():
            began = time.monotonic()
            stage(sources)
            done.write_text(f"{(time.monotonic() - began) / 60:.1f} minutes")
        print(f"The stage {name} took {done.read_text()}.", flush=True)


def main() -> None:
    """Read the command line, and refit."""
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in Sources._fields[:-1]:
        parser.add_argument(folder, type=Path)
    parser.add_argument("--effort", type=float, default=1, help="A factor on scenes and steps.")
    parser.add_argument("--anew", action="store_true", help="Start from random weights.")
    arguments = vars(parser.parse_args())
    anew = arguments.pop("anew")
    refit(Sources(**arguments).checked(), anew)


if __name__ == "__main__":
    main()
