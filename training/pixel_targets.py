"""The U-Nets' training targets for each pixel."""

import numpy as np

from sal_ros.runtime.kernel import kernel
from training.pictures import FIRST_PERSON, UNKNOWN

TARGETS = ("object", "person", "edge", "to_x", "to_y", "spread_x", "spread_y", "area", "known")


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
                right, below = image[y, min(x + 1, width - 1)], image[min(y + 1, height - 1), x]
                out[2] = right != label or below != label
                out[8] = max(label, right, below) != UNKNOWN
                out[3], out[4] = means[label, 1] - x, means[label, 2] - y
                out[5], out[6], out[7] = spreads[label, 0], spreads[label, 1], sums[label, 0]
    return targets.reshape(count, len(TARGETS), -1)
