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
from training.examples import Example, osd_example, photo_examples, simulated_examples
from training.room_photos import photo_names
from training.sources import (
    COLOR_SEEDS,
    HELD_OUT_COLOR_SEEDS,
    HELD_OUT_STILL_SEEDS,
    STILL_SEEDS,
    Sources,
)
from training.targets import (
    border_samples,
    bridge_samples,
    proposals_with_ious,
    ranking_samples,
    reported_proposals,
)
from training.workers import for_each

# The seeds and the number of OSD's stills, by whether the frames have depth and are held out.
DATA = {
    (True, False): (STILL_SEEDS, 800),
    (True, True): (HELD_OUT_STILL_SEEDS, 80),
    (False, False): (COLOR_SEEDS, 100),
    (False, True): (HELD_OUT_COLOR_SEEDS, 10),
}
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


def refit_proposals(sources: Sources, has_depth: bool) -> None:
    """Fit and write the merging and ranking trees for frames with or without depth."""
    examples, recipe = gather(sources, has_depth), Recipe(has_depth)
    fit_proposals(examples, recipe)
    fit_proposals(Examples(examples.fitted[1::4], examples.held_out[::2]), recipe.without_tree())


def gather(sources: Sources, has_depth: bool) -> Examples:
    """Return simulated and real examples that the networks have not been fitted on."""

    def examples(held_out: bool) -> list[Example]:
        seeds, osd_count = DATA[has_depth, held_out]
        groups = for_each(partial(simulated_examples, sources, has_depth), sources.seeds(seeds))
        if not has_depth:  # The photographs' depth is so coarse that it hides small things.
            names = photo_names("calibration" if held_out else "trees")
            groups += for_each(
                partial(photo_examples, sources), names[: sources.scaled(len(names))]
            )
        osd = for_each(
            partial(osd_example, sources, has_depth, held_out), range(sources.scaled(osd_count))
        )
        return [each for group in groups for each in group] + osd

    return Examples(examples(False), examples(True))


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

    samples = [
        ranking_samples(*proposals_with_ious(example, tree, config)[1:], example.weight, rng)
        for example, tree in grown[:count]
    ]
    model, reported = recipe.fit(ranking_model(config), samples, RANKING_TREES), []
    for example, tree in grown[count:]:
        members, measures, ious = proposals_with_ious(example, tree, config)
        areas = example.segmentation.graph.regions["area"].astype(np.int32)
        qualities = model.predict(measures) * tree.bridges.wholeness(members, areas)
        reported.append(reported_proposals(members, qualities, areas, ious))
    calibrate(recipe.path(ranking_model(config)), *np.vstack(reported).T)
