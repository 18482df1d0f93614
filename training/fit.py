"""Refit all models on OSD's learning set and the simulator: `python -m training.fit OSD_LEARN`."""

import multiprocessing
import sys
from pathlib import Path

import numpy as np

from sal_ros.proposals.merge_tree import BORDER_MODELS, MergeTree
from sal_ros.proposals.ranking import RANKING_MODEL
from training.boosting import SEED, fit
from training.examples import Example, real_examples, simulated_example
from training.targets import border_samples, ranking_samples

SIMULATED_STILLS = 2400  # with the seeds from 0 up
BORDER_TREES = (150, 300, 300, 300, 300)  # The first round judges by far the most borders.
RANKING_TREES = 600


def gather(frame_set: Path) -> list[Example]:
    with multiprocessing.get_context("spawn").Pool() as workers:
        simulated = workers.map(simulated_example, range(SIMULATED_STILLS))
    return [*simulated, *real_examples(frame_set)]


def fit_models(examples: list[Example]) -> None:
    rng = np.random.default_rng(SEED)
    grown = [(example, MergeTree.of_patches(example.segmentation.graph)) for example in examples]
    for number, name in enumerate(BORDER_MODELS):
        model = fit(name, [border_samples(*pair, rng) for pair in grown], BORDER_TREES[number])
        grown = [(e, tree.grown(e.segmentation.graph, model, number)) for e, tree in grown]
    fit(RANKING_MODEL, [ranking_samples(*pair) for pair in grown], RANKING_TREES)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    fit_models(gather(Path(sys.argv[1])))
