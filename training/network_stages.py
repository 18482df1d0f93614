"""The stages that fit our three networks: the head on DINOv2, and the two U-Nets."""

from pathlib import Path

import numpy as np

from sal_ros import Config
from sal_ros.libraries import usable_cores
from sal_ros.models.boosted_trees import MODELS
from sal_ros.networks.dinov2 import Dinov2
from sal_ros.networks.hub import model_folder
from sal_ros.networks.unet import COLOR_INPUTS, network_path
from sal_ros.networks.worker import HEAD_FILE, load_segmenter
from training.boosting import SEED
from training.coco_labels import model_labelled
from training.network_data import Inputs, NetworkData
from training.photos import coco_pictures, osd_pictures
from training.pictures import random_crop
from training.sources import Sources

HEAD_STEPS, DEPTH_STEPS, COLOR_STEPS = 1800, 3600, 1500


def refit_head(sources: Sources) -> None:
    """Fit the head on simulated and real pictures."""
    from training.head import fit_head, lessons_of  # The workers need no PyTorch.

    rng = np.random.default_rng(SEED)
    pictures = NetworkData.load(sources, "rooms").pictures[::2]
    for name in ("wearers", "photos"):
        pictures += NetworkData.load(sources, name).pictures
    others = 2 * coco_pictures(sources.coco) + osd_pictures(sources, rng)
    pictures += [random_crop(each, rng) for each in others[: sources.scaled(len(others))]]
    lessons = lessons_of(pictures, Dinov2(model_folder(Config(), "features"), usable_cores()))
    fit_head(
        lessons, _start(sources, MODELS / HEAD_FILE), MODELS / HEAD_FILE, sources.scaled(HEAD_STEPS)
    )


def refit_depth_network(sources: Sources) -> None:
    """Fit the U-Net for frames with depth."""
    from training.network import fit_network

    inputs, path = NetworkData.load(sources, "rooms", "photos").inputs, network_path("", True)
    fit_network(inputs, _start(sources, path), path, sources.scaled(DEPTH_STEPS))


def refit_color_network(sources: Sources) -> None:
    """Fit the U-Net for frames without depth, on the same pictures and on some with motion."""
    from training.network import fit_network

    planes, labels = NetworkData.load(sources, "rooms", "photos").inputs
    stills = Inputs(planes[:, : len(COLOR_INPUTS)], labels)
    stills.planes[:, 3:] = 0  # A still has no motion.
    rng, segmenter = np.random.default_rng(SEED), load_segmenter(Config(), usable_cores())
    coco = coco_pictures(sources.coco)
    coco = [model_labelled(segmenter, each) for each in coco[: sources.scaled(len(coco))]]
    crops = [random_crop(each, rng) for each in 10 * coco]
    parts = [stills, NetworkData.without_depth(crops, len(crops)).inputs]
    parts += 6 * [NetworkData.load(sources, "wearers").inputs]
    inputs, path = Inputs(*map(np.concatenate, zip(*parts, strict=True))), network_path("", False)
    fit_network(inputs, _start(sources, path), path, sources.scaled(COLOR_STEPS))


def _start(sources: Sources, path: Path) -> Path | None:
    """Return the file with the weights that a packaged network starts from, if there is one."""
    start = sources.start / path.relative_to(MODELS)
    return start if start.exists() else None
