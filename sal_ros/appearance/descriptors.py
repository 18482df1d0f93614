"""Descriptors of an object's appearance that tolerate changes of viewpoint and shade."""

import numpy as np

from sal_ros.runtime.kernel import kernel

# These three determine HISTOGRAM_LENGTH and THUMBNAIL_LENGTH in `data/detection.py`.
LIGHT_BINS = 4
HUE_BINS = 7  # on each chroma axis
THUMBNAIL_SIDE = 4
HUE_RANGE = 0.42  # of chroma over lightness, to either side of grey


@kernel
def color_histogram(cells: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """Return the square root of a soft Lab histogram of Nx2 cells (x, y).

    The dot product of two is their Bhattacharyya coefficient.
    """
    histogram = np.zeros((LIGHT_BINS, HUE_BINS, HUE_BINS), np.float32)
    for index in range(len(cells)):
        x, y = np.uint32(cells[index, 0]), np.uint32(cells[index, 1])
        light = np.float64(lab[y, x, 0])
        scale = 0.5 / HUE_RANGE / (light + 40)  # Shade scales chroma along with lightness.
        i, di = _bin(light / 255, LIGHT_BINS)
        j, dj = _bin(0.5 + (lab[y, x, 1] - 128.0) * scale, HUE_BINS)
        k, dk = _bin(0.5 + (lab[y, x, 2] - 128.0) * scale, HUE_BINS)
        for a in range(2):
            for b in range(2):
                for c in range(2):
                    share = (di if a else 1 - di) * (dj if b else 1 - dj) * (dk if c else 1 - dk)
                    histogram[np.uint32(i + a), np.uint32(j + b), np.uint32(k + c)] += share
    return np.sqrt(histogram.ravel() / np.float32(len(cells)))


@kernel
def thumbnail(cells: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """Return a descriptor of Nx2 cells (x, y): coverage and shading per tile, and aspect ratio.

    It tells a white mug from a white bowl. Two thumbnails are compared by their distance.
    """
    left, top = right, bottom = cells[0, 0], cells[0, 1]
    for index in range(len(cells)):
        x, y = cells[index, 0], cells[index, 1]
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    width, height = right - left + 1, bottom - top + 1
    cover, shade = np.zeros(THUMBNAIL_SIDE**2), np.zeros(THUMBNAIL_SIDE**2)
    for index in range(len(cells)):
        x, y = np.uint32(cells[index, 0]), np.uint32(cells[index, 1])
        row = np.uint32((y - top + 0.125) * THUMBNAIL_SIDE / height)  # Rounding can't cross a tile.
        column = np.uint32((x - left + 0.125) * THUMBNAIL_SIDE / width)
        tile = row * THUMBNAIL_SIDE + column
        cover[tile] += 1
        shade[tile] += lab[y, x, 0]
    mean = shade.sum() / len(cells)
    shade = (shade - mean * cover) / (mean + 20) / (cover + len(cells) / 64)
    proportions = np.array([np.log(width / height)])
    return np.concatenate((4 * cover / len(cells), 0.5 * shade, 0.8 * proportions))


@kernel
def _bin(value: float, count: int) -> tuple[int, float]:
    """Return the lower of the two bins around a value from 0 to 1, and the upper one's share."""
    place = min(max(value, 0.0), 0.9999) * (count - 1)
    return int(place), place - int(place)


@kernel
def sharpness(cells: np.ndarray, lab: np.ndarray) -> float:
    """Return the sharpness at Nx2 cells (x, y): about 1 if crisp and 0.25 if smeared.

    Sharpness is how much of the lightness change over four cells happens within one, in the worse
    of the two directions. Contrast does not affect it.
    """
    height, width = lab.shape[:2]
    worst = 1.0
    for dx in range(2):
        dy = 1 - dx
        near, far = 1.0, 4.0
        for index in range(len(cells)):
            x, y = cells[index, 0], cells[index, 1]
            if 2 <= x < width - 2 and 2 <= y < height - 2:
                near += (np.float64(lab[y + dy, x + dx, 0]) - lab[y, x, 0]) ** 2
                far += (
                    np.float64(lab[y + 2 * dy, x + 2 * dx, 0]) - lab[y - 2 * dy, x - 2 * dx, 0]
                ) ** 2
        worst = min(worst, 4 * near / far)
    return worst
