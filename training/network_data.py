"""The U-Nets' input planes, and the targets for each of their pixels."""

from typing import NamedTuple

import numpy as np

from sal_ros.networks.unet import STRIDE, color_input, network_input
from sal_ros.preprocessing.grid_images import make_grid
from sal_ros.runtime.kernel import kernel
from sal_ros.simulation.shots import piled_still, random_still, room_stills
from training.pictures import FIRST_PERSON, UNKNOWN, ZOOM, Picture, picture_labels
from training.sources import Sources

ROOM_VIEWS, CLOSE_VIEWS = 14, 4  # stills per seed; clutter and piles get CLOSE_VIEWS each
TARGETS = ("object", "person", "edge", "to_x", "to_y", "spread_x", "spread_y", "area", "known")


class Inputs(NamedTuple):
    """The input planes and true labels of N pictures."""

    planes: np.ndarray  # N x planes x h x w, int8
    labels: np.ndarray  # N x h x w, numbered like `Picture.labels`


def inputs_with_depth(sources: Sources, seed: int) -> Inputs:
    """Return the depth network's inputs for one seed's simulated stills."""
    assets = sources.assets
    shots = list(room_stills(seed, ROOM_VIEWS, assets, ZOOM))
    shots += [random_still(CLOSE_VIEWS * seed + n, assets, ZOOM) for n in range(CLOSE_VIEWS)]
    shots += [piled_still(CLOSE_VIEWS * seed + n, assets, ZOOM) for n in range(CLOSE_VIEWS)]
    planes = [network_input(make_grid(shot.frame)) for shot in shots]
    return Inputs(
        np.array(planes), np.array([picture_labels(shot)[::STRIDE, ::STRIDE] for shot in shots])
    )


def color_inputs(pictures: list[Picture]) -> Inputs:
    """Return the colour network's inputs for the pictures."""
    planes = [color_input(each.color, each.flow) for each in pictures]
    return Inputs(np.array(planes), np.array([p.labels[::STRIDE, ::STRIDE] for p in pictures]))


@kernel
def pixel_targets(labels: np.ndarray) -> np.ndarray:
    """Turn N x h x w labels into N x `TARGETS` x pixels, in the order of the network's output.

    Offsets, spreads and areas are in pixels of the labels.
    """
    count, height, width = labels.shape
    targets = np.zeros((count, len(TARGETS), 2, 2, height // 2, width // 2), np.float32)
    for index in range(count):
        image, sums = labels[index], np.zeros((256, 5))
        for y in range(height):
            for x in range(width):
                for column, value in enumerate((1, x, y, x * x, y * y)):
                    sums[image[y, x], column] += value
        means = sums / np.maximum(sums[:, :1], 1)
        spreads = np.sqrt(np.maximum(means[:, 3:] - means[:, 1:3] ** 2, 0) + 0.25)
        for y in range(height):
            for x in range(width):
                label, out = image[y, x], targets[index, :, y % 2, x % 2, y // 2, x // 2]
                out[0], out[1] = 0 < label < FIRST_PERSON, FIRST_PERSON <= label < UNKNOWN
                out[8] = label != UNKNOWN
                out[2] = (image[y, min(x + 1, width - 1)] != label) | (
                    image[min(y + 1, height - 1), x] != label
                )
                out[3], out[4] = means[label, 1] - x, means[label, 2] - y
                out[5], out[6], out[7] = spreads[label, 0], spreads[label, 1], sums[label, 0]
    return targets.reshape(count, len(TARGETS), -1)
