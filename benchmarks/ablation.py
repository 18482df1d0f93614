"""What each cue contributes, beside the papers' presets: `python -m benchmarks.ablation DATA`.

Each variant's models are fitted afresh without the cue's features. To keep that to minutes they
are smaller than the packaged ones and see a fifth of the data, also in the row that lacks nothing.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.accuracy import PROPOSALS, Datasets, Scores, measure
from benchmarks.tables import print_scores
from sal_ros import Config
from sal_ros.io.settings import load_config, preset_names
from sal_ros.proposals.ranking import RANKING_MODEL
from sal_ros.proposals.trees import MODELS
from training.examples import Example
from training.fit import Recipe, fit_ranking, fit_tree, gather

DATA_SHARE = 0.2
TREE_SHARE = 0.4
KITCHEN_STEP = 3  # every third frame
NO_BLOBS = {"proposals.color_segments": False, "proposals.surface_clusters": False}
# Each with a pattern for the features that go, and the settings that change.
CUES: dict[str, tuple[str, dict[str, bool]]] = {
    "nothing": ("", {}),
    "saliency": ("saliency|background|from_color|from_surfaces", NO_BLOBS),
    "colour": (
        "light|chroma|hue|color|sharp|groove|texture|saliency|background|from_surfaces",
        NO_BLOBS,
    ),
    "convexity": ("convex|concave|bend|crease|dent|mutual_height", {}),
}
MEASURES = (
    "osd_overlap_f",
    "osd_percent_75",
    "kitchen_mask_recall",
    "kitchen_found_per_frame",
    "kitchen_recall_at_10",
    "kitchen_recall_at_50",
)


def score(data: Datasets, config: Config) -> Scores:
    osd = measure(data.osd, data.osd_truth, config, stills=True)
    kitchen = measure(data.kitchen[::KITCHEN_STEP], data.kitchen_truth, config, True, PROPOSALS)
    return {
        f"{name}_{key}": value
        for name, scores in [("osd", osd), ("kitchen", kitchen)]
        for key, value in scores.items()
    }


def score_without(cue: str, data: Datasets, examples: list[Example]) -> Scores:
    features, settings = CUES[cue]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(MODELS, folder, dirs_exist_ok=True)  # for those that are not refitted
        config = Config().updated({**settings, "proposals.models": folder})
        recipe = Recipe(True, Path(folder), config.proposals, features, TREE_SHARE)
        fit_ranking(RANKING_MODEL, fit_tree(examples, recipe), recipe)
        return score(data, config)


def main(folder: Path) -> None:
    data, examples = Datasets(folder), gather(folder / "osd-learn", True, DATA_SHARE)
    print_scores(
        "refitted without", {cue: score_without(cue, data, examples) for cue in CUES}, MEASURES
    )
    configs = {
        "default": Config(),
        "without depth": Config(use_depth=False),
        "without the merge tree": Config().updated({"proposals.merge_tree": False}),
        **{
            f"`{name}`": load_config(name)
            for name in preset_names()
            if not load_config(name).proposals.merge_tree
        },
    }
    print_scores(
        "packaged models", {name: score(data, config) for name, config in configs.items()}, MEASURES
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
