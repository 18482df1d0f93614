"""Refit all models: `python -m training.fit OSD_LEARN YCB COCO HOLOLENS`. See docs/contributing.md.

Each model is fitted on the output of the earlier ones.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from sal_ros.networks.unet import network_path
from training.confirmation import fit_confirmation, write_provisional_confirmation
from training.network_data import Inputs, inputs_with_depth
from training.proposals import Examples, Recipe, fit_proposals, gather_color_only, gather_with_depth
from training.sources import NETWORK_SEEDS, Sources
from training.workers import for_each


def refit_depth_network(sources: Sources) -> None:
    """Fit and write the U-Net for frames with depth."""
    from training.network import fit_network  # The workers load this module, and need no PyTorch.

    rooms = for_each(partial(inputs_with_depth, sources), NETWORK_SEEDS)
    fit_network(Inputs(*map(np.concatenate, zip(*rooms, strict=True))), network_path("", True))


def refit_proposals(examples: Examples, has_depth: bool) -> None:
    """Fit the merging and ranking trees, and write a provisional confirmation model."""
    recipe = Recipe(has_depth)
    fit_proposals(examples, recipe)
    fit_proposals(Examples(examples.fitted[1::4], examples.held_out), recipe.without_tree())
    write_provisional_confirmation(has_depth)


def refit(sources: Sources) -> None:
    """Fit all models in order, and write them into `sal_ros/models`."""
    from training.color_networks import refit_color_networks

    refit_depth_network(sources)
    unseen = refit_color_networks(sources)
    refit_proposals(gather_with_depth(sources), has_depth=True)
    refit_proposals(gather_color_only(sources, unseen), has_depth=False)
    for has_depth in (True, False):
        fit_confirmation(sources, has_depth)


if __name__ == "__main__":
    if len(sys.argv) != len(Sources._fields) + 1:
        sys.exit(__doc__)
    refit(Sources(*map(Path, sys.argv[1:])).checked())
