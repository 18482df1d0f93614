"""Refit all models: `python -m training.fit OSD_LEARN YCB COCO`. See docs/contributing.md."""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from sal_ros.proposals.network import NETWORK_FILE
from sal_ros.trees import MODELS
from training.confirmation import fit_confirmation, write_first_guess
from training.network_data import Pictures, render_pictures
from training.proposals import Examples, Recipe, fit_proposals, gather
from training.sources import NETWORK_SEEDS, Sources
from training.workers import for_each


def refit_network(sources: Sources) -> None:
    from training.network import fit_network  # The workers load this module, and need no PyTorch.

    rooms = for_each(partial(render_pictures, sources), NETWORK_SEEDS)
    fit_network(Pictures(*map(np.concatenate, zip(*rooms, strict=True))), MODELS / NETWORK_FILE)


def refit_proposals(sources: Sources, has_depth: bool) -> None:
    examples, recipe = gather(sources, has_depth), Recipe(has_depth)
    fit_proposals(examples, recipe)
    fit_proposals(Examples(examples.fitted[1::4], examples.held_out), recipe.without_tree())


def refit(sources: Sources) -> None:
    """Each model is fitted on what the earlier ones make of the data."""
    refit_network(sources)
    for has_depth in (True, False):
        refit_proposals(sources, has_depth)
        write_first_guess(has_depth)
    for has_depth in (True, False):
        fit_confirmation(sources, has_depth)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    refit(Sources(*map(Path, sys.argv[1:])).checked())
