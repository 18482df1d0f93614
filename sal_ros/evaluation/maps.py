"""Scores of saliency maps against masks of the salient objects."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.errors import InputError
from sal_ros.evaluation.truth import refuse_photo
from sal_ros.io.folders.listing import images_in
from sal_ros.io.images import read_image, read_mask
from sal_ros.io.results.saliency_files import SIGNATURE, check_map_output
from sal_ros.runtime.progress import tracked

BETA_SQUARED = 0.3  # The field's F-measure favours precision by this much.
LEVELS = 256

Pair = tuple[np.ndarray, np.ndarray]  # an HxW uint8 map, and its HxW bool mask


class Curve(NamedTuple):
    """A precision-recall curve: the means over all images, from the highest threshold down."""

    precision: np.ndarray
    recall: np.ndarray

    @property
    def f_measure(self) -> np.ndarray:
        """The F-measure at each threshold, weighted by `BETA_SQUARED`."""
        weighted = np.maximum(BETA_SQUARED * self.precision + self.recall, np.finfo(float).tiny)
        return (1 + BETA_SQUARED) * self.precision * self.recall / weighted


def score_maps(maps: Path, truth: Path, plot: Path | None = None) -> dict[str, float]:
    """Score MAPS/NAME.png against each mask in `truth` or in its `masks` folder."""
    if plot:
        check_map_output(plot, overwrite=True)
    scores, curve = score_pairs(_read_pairs(maps, truth))
    if plot:
        _plot(curve, plot)
    return scores


def score_pairs(pairs: Iterable[Pair]) -> tuple[dict[str, float], Curve]:
    """Return the best F, mean absolute error and mean ROC area by name, and the mean curve."""
    curves, errors, areas = [], [], []
    for saliency, mask in pairs:
        levels = cv2.normalize(saliency, np.empty_like(saliency), 0, LEVELS - 1, cv2.NORM_MINMAX)
        inside, outside = (np.bincount(levels[m], minlength=LEVELS)[::-1] for m in (mask, ~mask))
        hits, false_alarms = inside.cumsum(), outside.cumsum()
        recall = hits / max(hits[-1], 1)
        curves.append(Curve(hits / np.maximum(hits + false_alarms, 1), recall))
        errors.append(np.abs(levels / (LEVELS - 1) - mask).mean())
        areas.append(outside @ (recall + np.r_[0, recall[:-1]]) / (2 * max(false_alarms[-1], 1)))
    curve = Curve(*np.mean(curves, axis=0))
    means = {"max_f": curve.f_measure.max(), "mae": np.mean(errors), "auc": np.mean(areas)}
    return {"images": len(curves), **{name: float(mean) for name, mean in means.items()}}, curve


def _read_pairs(maps: Path, truth: Path) -> Iterator[Pair]:
    folder = truth / "masks" if (truth / "masks").is_dir() else truth
    files = images_in(folder) if folder.is_dir() else []
    masks = [file for file in files if file.suffix.lower() == ".png"]
    if not masks:
        raise InputError(f"{truth} holds no masks. Give a folder with NAME.png or masks/NAME.png.")
    for mask_file in tracked(masks, "Evaluating"):
        map_file = maps / f"{mask_file.stem}.png"
        if not map_file.is_file():
            raise InputError(f"{map_file} is missing. Write a map for every mask in {folder}.")
        refuse_photo(read_image(mask_file, cv2.IMREAD_ANYDEPTH), mask_file)
        saliency, mask = read_image(map_file, cv2.IMREAD_GRAYSCALE), read_mask(mask_file)
        if saliency.shape != mask.shape:
            raise InputError(
                f"{map_file} has shape {saliency.shape} but its mask {mask.shape}. "
                "Make the maps from the photos that the masks belong to."
            )
        yield saliency, mask


def _plot(curve: Curve, path: Path) -> None:
    from matplotlib.figure import Figure

    best = curve.f_measure.argmax()
    figure = Figure(figsize=(5, 5), layout="tight")
    axes = figure.add_subplot(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1))
    axes.plot(curve.recall, curve.precision)
    label = f"max F = {curve.f_measure[best]:.3f}"
    axes.plot(curve.recall[best], curve.precision[best], "o", label=label)
    axes.legend(loc="lower left")
    axes.grid(alpha=0.3)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, metadata=SIGNATURE if path.suffix.lower() == ".png" else None)
