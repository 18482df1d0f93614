"""What each cue contributes, beside the papers' presets: `python -m benchmarks.ablation DATA`.

If DATA also holds the folders for fitting, a second table follows. Its trees are fitted without one
cue's features, several times over on other examples, since a single fit is partly chance. To keep
that to minutes they are smaller than the packaged ones and see a small share of the data, also in
the row that lacks nothing.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.accuracy import PROPOSALS, Datasets, Scores, measure, over_starts
from benchmarks.tables import print_rows, print_scores
from sal_ros import Config
from sal_ros.io.settings import load_config, preset_names
from sal_ros.models.boosted_trees import MODELS
from training.proposals import NETWORK_FEATURES, Examples, Recipe, fit_proposals, gather
from training.room_photos import outline_boxes
from training.sources import Sources

FITS = 3  # each on its own third of the examples
EFFORT = 0.3  # the share of the examples that `make models` uses
TREE_SHARE = 0.3
KITCHEN_STEP = 3  # every third frame
NO_NETWORK = {f"proposals.{name}": False for name in ("network", "merge_tree", "suggested")}
NO_BLOBS = {"proposals.color_segments": False, "proposals.surface_clusters": False}
# For each cue: a regular expression for the features to leave out, and the settings to change.
CUES: dict[str, tuple[str, dict[str, bool]]] = {
    "nothing": ("", {}),
    "the network": (NETWORK_FEATURES, {"proposals.votes": False}),
    "saliency": ("saliency|background|from_color|from_surfaces", NO_BLOBS),
    "colour": (
        "light|chroma|hue|color|sharp|groove|texture|saliency|background|from_surfaces",
        NO_BLOBS,
    ),
    "convexity": ("convex|concave|bend|crease|dent|mutual_height", {}),
}
MEASURES = (
    "osd_overlap_f",
    "kitchen_mask_recall",
    "kitchen_recall_at_50",
    "room_inventory_strict_f",
)


def score(data: Datasets, config: Config) -> Scores:
    """Return the scores on OSD, the kitchen and the room, each prefixed with its dataset."""
    osd = measure(data.osd, data.osd_truth, config, stills=True)
    kitchen = measure(data.kitchen[::KITCHEN_STEP], data.kitchen_truth, config, True, PROPOSALS)
    room = over_starts(data.room, lambda frames: measure(frames, data.room_truth, config))
    return {
        f"{name}_{key}": value
        for name, scores in [("osd", osd), ("kitchen", kitchen), ("room", room)]
        for key, value in scores.items()
    }


def score_without(cue: str, data: Datasets, examples: Examples, number: int) -> Scores:
    """Refit the trees without `cue` on the share `number` of the examples, and score them."""
    features, settings = CUES[cue]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(MODELS, folder, dirs_exist_ok=True)  # for those that are not refitted
        config = Config(learned=False).updated({**settings, "proposals.models": folder})
        recipe = Recipe(True, Path(folder), config.proposals, features, TREE_SHARE, seed=number)
        fit_proposals(examples._replace(fitted=examples.fitted[number::FITS]), recipe)
        return score(data, config)


def print_cues(data: Datasets, examples: Examples) -> None:
    """Print the mean and standard deviation of the scores when each cue is left out."""
    rows = []
    for cue in CUES:
        fits = [score_without(cue, data, examples, number) for number in range(FITS)]
        columns = ([fit[name] for fit in fits] for name in MEASURES)
        rows.append([cue, *(f"{np.mean(c):.1f} ± {np.std(c, ddof=1):.1f}" for c in columns)])
    print_rows(["refitted without", *(name.replace("_", " ") for name in MEASURES)], rows)


def print_presets(data: Datasets) -> None:
    """Print the packaged models' scores with stages switched off, and for the papers' presets."""
    configs = {
        "`--no-learned`": Config(learned=False),
        "without depth": Config(learned=False, use_depth=False),
        "without saliency blobs": Config(learned=False).updated(NO_BLOBS),
        "without the merge tree and the network": Config(learned=False).updated(NO_NETWORK),
        **{
            f"`{name}`": load_config(name)
            for name in preset_names()
            if not load_config(name).proposals.merge_tree
        },
    }
    scores = {name: score(data, config) for name, config in configs.items()}
    print_scores("packaged models", scores, MEASURES)


def main(folder: Path) -> None:
    """Print the table of presets, and that of cues if `folder` holds the data for fitting."""
    print_presets(data := Datasets(folder))
    folders = [folder / name for name in ("osd-learn", "ycb", "coco", "hololens", "nyu")]
    if all(map(Path.exists, folders)):
        sources = Sources._make([*folders, Path("build/models"), EFFORT]).checked()
        outline_boxes(sources)
        print_cues(data, gather(sources, has_depth=True))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
