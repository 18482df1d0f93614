"""Refit all models on OSD's learning set and the simulator: `python -m training.fit OSD_LEARN`."""

import functools
import multiprocessing
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sal_ros.config import ProposalsConfig
from sal_ros.proposals.merge_tree import BORDER_MODELS, BRIDGE_MODEL, BRIDGE_ROUND, MergeTree
from sal_ros.proposals.ranking import RANKING_MODEL, TREELESS_RANKING_MODEL
from sal_ros.proposals.trees import MODELS, Trees, model_path
from training.boosting import SEED, Samples, calibrate, fit
from training.examples import Example, real_example, simulated_example
from training.targets import border_samples, bridge_samples, ranking_samples, reported_proposals

SIMULATED_STILLS = 2400  # with the seeds from 0 up
REAL_STILLS = 1000
BORDER_TREES = (150, 400, 400, 400, 300)  # The first round judges by far the most borders.
BRIDGE_TREES = 300
RANKING_TREES = 700
HELD_OUT_EVERY = 10  # of the examples, on which the scores are calibrated

Grown = list[tuple[Example, MergeTree]]


@dataclass(frozen=True)
class Recipe:
    has_depth: bool = True
    folder: Path = MODELS
    proposals: ProposalsConfig = field(default_factory=ProposalsConfig)
    without: str = ""  # a pattern for the features that no model may use
    tree_share: float = 1.0  # for quicker, smaller models

    def path(self, name: str) -> Path:
        return model_path(self.folder, name, self.has_depth)


def gather(frame_set: Path, has_depth: bool, share: float = 1.0) -> list[Example]:
    simulated = functools.partial(simulated_example, has_depth)
    real = functools.partial(real_example, frame_set, has_depth)
    with multiprocessing.get_context("spawn").Pool() as workers:
        examples = workers.map(simulated, range(round(share * SIMULATED_STILLS)))
        return examples + workers.map(real, range(0, REAL_STILLS, round(1 / share)))


def fit_tree(examples: list[Example], recipe: Recipe) -> Grown:
    rng, grown = np.random.default_rng(SEED), ungrown(examples)
    for number, name in enumerate(BORDER_MODELS):
        if number == BRIDGE_ROUND:
            model = _fit(
                BRIDGE_MODEL, [bridge_samples(*pair) for pair in grown], BRIDGE_TREES, recipe
            )
            grown = [(example, tree.bridged(model)) for example, tree in grown]
        model = _fit(
            name, [border_samples(*pair, rng) for pair in grown], BORDER_TREES[number], recipe
        )
        grown = [(e, tree.grown(e.segmentation.graph, model, number)) for e, tree in grown]
    return grown


def ungrown(examples: list[Example]) -> Grown:
    return [(example, MergeTree.of_patches(example.segmentation.graph)) for example in examples]


def fit_ranking(name: str, grown: Grown, recipe: Recipe) -> None:
    fitted = [pair for number, pair in enumerate(grown) if number % HELD_OUT_EVERY]
    model = _fit(
        name, [ranking_samples(*pair, recipe.proposals) for pair in fitted], RANKING_TREES, recipe
    )
    held_out = [
        reported_proposals(*pair, recipe.proposals, model) for pair in grown[::HELD_OUT_EVERY]
    ]
    calibrate(recipe.path(name), *np.vstack(held_out).T)


def _fit(name: str, samples: list[Samples], tree_count: int, recipe: Recipe) -> Trees:
    return fit(
        recipe.path(name),
        samples,
        round(recipe.tree_share * tree_count),
        recipe.without,
    )


def fit_all(examples: list[Example], has_depth: bool) -> None:
    recipe = Recipe(has_depth)
    fit_ranking(RANKING_MODEL, fit_tree(examples, recipe), recipe)
    fit_ranking(TREELESS_RANKING_MODEL, ungrown(examples[1::2]), Recipe(has_depth, tree_share=0.5))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for depth in (True, False):
        fit_all(gather(Path(sys.argv[1]), depth), depth)
