"""Fits the boosted trees that merge patches and rank proposals."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sal_ros.config import ProposalsConfig
from sal_ros.detection.proposals.merge_tree import (
    BORDER_MODELS,
    BRIDGE_MODEL,
    BRIDGE_ROUND,
    MergeTree,
)
from sal_ros.detection.ranking.scoring import ranking_model
from sal_ros.models.boosted_trees import MODELS, Trees, model_path
from training.boosting import Samples, calibrate, fit
from training.examples import (
    Example,
    color_example,
    color_examples,
    real_example,
    simulated_examples,
)
from training.pictures import Picture, random_crop, split
from training.sources import (
    COLOR_SEEDS,
    HELD_OUT_COLOR_SEEDS,
    HELD_OUT_EVERY,
    HELD_OUT_STILL_SEEDS,
    STILL_SEEDS,
    Sources,
)
from training.targets import border_samples, bridge_samples, ranking_samples, reported_proposals
from training.workers import for_each

REAL_STILLS, HELD_OUT_REAL_STILLS = 800, 80
REAL_CROPS = 8  # crops of each real picture, for the models without depth
BORDER_TREES = (150, 300, 300, 300, 300)  # The first round scores by far the most borders.
BRIDGE_TREES = 250
RANKING_TREES = 700
# A regular expression for the features that come from the U-Net.
NETWORK_FEATURES = "objectness|person|vote|(^|_)edge"


class Examples(NamedTuple):
    """The examples for fitting the trees, and others for calibrating their scores."""

    fitted: list[Example]
    held_out: list[Example]


@dataclass(frozen=True)
class Recipe:
    """The options for fitting one set of merging and ranking trees."""

    has_depth: bool = True
    folder: Path = MODELS
    proposals: ProposalsConfig = field(default_factory=ProposalsConfig)
    without: str = ""  # a pattern for the features that no model may use
    tree_share: float = 1.0  # a factor on the number of trees, for quicker, smaller models
    seed: int = 0

    def path(self, name: str) -> Path:
        """Return the file to which the model `name` is written."""
        return model_path(self.folder, name, self.has_depth)

    def fit(self, name: str, samples: list[Samples], tree_count: int) -> Trees:
        """Fit and write the model `name`, with `tree_share` times `tree_count` trees."""
        count = round(self.tree_share * tree_count)
        return fit(self.path(name), samples, count, self.without, self.seed)

    def without_tree(self) -> "Recipe":
        """Return the recipe for the ranking model that uses neither merge tree nor network."""
        proposals = replace(self.proposals, network=False, merge_tree=False, suggested=False)
        return replace(self, proposals=proposals, without=NETWORK_FEATURES, tree_share=0.5)


def gather_with_depth(sources: Sources, every: int = 1) -> Examples:
    """Return simulated and real RGB-D examples, from one seed in `every`."""

    def examples(seeds: range, real_count: int, held_out: bool) -> list[Example]:
        rooms = for_each(partial(simulated_examples, sources), seeds[::every])
        real = for_each(partial(real_example, sources, held_out), range(0, real_count, every))
        return [each for room in rooms for each in room] + real

    return Examples(
        examples(STILL_SEEDS, REAL_STILLS, False),
        examples(HELD_OUT_STILL_SEEDS, HELD_OUT_REAL_STILLS, True),
    )


def gather_color_only(sources: Sources, real: list[Picture], every: int = 1) -> Examples:
    """Return examples without depth, from one seed and one real picture in `every`.

    `real` must be pictures that the network was not fitted on.
    """

    def examples(seeds: range, pictures: list[Picture]) -> list[Example]:
        rng = np.random.default_rng(seeds.start)
        crops = [random_crop(each, rng) for each in pictures[::every] * REAL_CROPS]
        scenes = for_each(partial(color_examples, sources), seeds[::every])
        real = [color_example(each, is_real=True) for each in crops]
        return [each for scene in scenes for each in scene] + real

    fitted, held_out = split(real, HELD_OUT_EVERY)
    return Examples(examples(COLOR_SEEDS, fitted), examples(HELD_OUT_COLOR_SEEDS, held_out))


def fit_proposals(examples: Examples, recipe: Recipe) -> None:
    """Fit the models of each merging round in turn, then fit and calibrate the ranking model."""
    rng, count, config = np.random.default_rng(recipe.seed), len(examples.fitted), recipe.proposals
    grown = [
        (example, MergeTree.of_patches(example.segmentation.graph))
        for example in examples.fitted + examples.held_out
    ]
    for number, name in enumerate(BORDER_MODELS if config.merge_tree else []):
        if number == BRIDGE_ROUND:
            samples = [bridge_samples(*pair) for pair in grown[:count]]
            model = recipe.fit(BRIDGE_MODEL, samples, BRIDGE_TREES)
            grown = [(example, tree.bridged(model)) for example, tree in grown]
        samples = [border_samples(*pair, rng) for pair in grown[:count]]
        model = recipe.fit(name, samples, BORDER_TREES[number])
        grown = [(e, tree.grown(e.segmentation.graph, model, number)) for e, tree in grown]

    samples = [ranking_samples(*pair, config, rng) for pair in grown[:count]]
    model = recipe.fit(ranking_model(config), samples, RANKING_TREES)
    held_out = [reported_proposals(*pair, config, model) for pair in grown[count:]]
    calibrate(recipe.path(ranking_model(config)), *np.vstack(held_out).T)
