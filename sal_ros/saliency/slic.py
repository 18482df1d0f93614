"""Computes SLIC superpixels (Achanta et al. 2012) by local k-means in colour and position."""

import numpy as np

from sal_ros.runtime.kernel import kernel

ROUNDS = 5  # more of them hardly move a border
SMALLEST_STEP = 3  # pixels between centres, so that a tiny image gets fewer superpixels
SMALLEST_SHARE = 0.25  # a share of the mean area; a smaller fragment joins a neighbour


def slic(lab: np.ndarray, count: int, compactness: float) -> np.ndarray:
    """Label an HxWx3 float32 Lab image 0, 1, ... by about `count` connected superpixels."""
    height, width = lab.shape[:2]
    step = max(np.sqrt(height * width / count), SMALLEST_STEP)
    rows, columns = (max(round(side / step), 1) for side in (height, width))
    cells = np.add.outer(
        np.arange(height, dtype=np.int32) * rows // height * columns,
        np.arange(width, dtype=np.int32) * columns // width,
    )
    planes = np.ascontiguousarray(lab.transpose(2, 0, 1))
    for _ in range(ROUNDS):
        colors, places = _centers(planes, cells, rows * columns)
        _assign(planes, colors, places, step, compactness, cells)
    return _connected(cells, int(SMALLEST_SHARE * step**2))


@kernel
def _centers(planes: np.ndarray, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's mean colour as Nx3, and its mean position as Nx2 (y, x)."""
    colors, places, areas = np.zeros((count, 3)), np.zeros((count, 2)), np.zeros((count, 1))
    for y in range(labels.shape[0]):
        for x in range(y % 2, labels.shape[1], 2):  # Half of the pixels give the same means.
            label = np.uint32(labels[y, x])
            for channel in range(3):
                colors[label, channel] += planes[channel, y, x]
            places[label, 0] += y
            places[label, 1] += x
            areas[label, 0] += 1
    areas = np.maximum(areas, 1)
    return (colors / areas).astype(np.float32), (places / areas).astype(np.float32)


@kernel
def _assign(
    planes: np.ndarray,
    colors: np.ndarray,
    places: np.ndarray,
    step: float,
    compactness: float,
    labels: np.ndarray,
) -> None:
    """Give each pixel the label of the nearest centre within `step` pixels, if there is one."""
    nearest = np.full(labels.shape, np.inf, np.float32)
    stiffness = np.float32((compactness / step) ** 2)
    for label in range(len(colors)):
        (light, green_red, blue_yellow), (row, column) = colors[label], places[label]
        left, right = max(int(column - step), 0), min(int(column + step) + 1, labels.shape[1])
        for y in range(max(int(row - step), 0), min(int(row + step) + 1, labels.shape[0])):
            # Unsigned indices and no branch, which lets the compiler vectorise the loop.
            for x in range(np.uint32(left), np.uint32(right)):
                distance = (
                    (planes[0, y, x] - light) ** 2
                    + (planes[1, y, x] - green_red) ** 2
                    + (planes[2, y, x] - blue_yellow) ** 2
                    + stiffness * ((np.float32(x) - column) ** 2 + (np.float32(y) - row) ** 2)
                )
                labels[y, x] = np.int32(label) if distance < nearest[y, x] else labels[y, x]
                nearest[y, x] = min(distance, nearest[y, x])


@kernel
def _connected(labels: np.ndarray, smallest: int) -> np.ndarray:
    """Number the 4-connected parts; one under `smallest` pixels joins the part before it."""
    height, width = labels.shape
    parts = np.full((height, width), -1, np.int32)
    queue = np.empty((labels.size, 2), np.int32)
    count = 0
    for row in range(height):
        for column in range(width):
            if parts[row, column] >= 0:
                continue
            parts[row, column] = count
            queue[0, 0], queue[0, 1] = row, column
            done, queued = 0, 1
            while done < queued:
                y, x = queue[done, 0], queue[done, 1]
                done += 1
                for v, u in ((y - 1, x + 0), (y + 1, x + 0), (y + 0, x - 1), (y + 0, x + 1)):
                    inside = 0 <= v < height and 0 <= u < width
                    if inside and parts[v, u] < 0 and labels[v, u] == labels[row, column]:
                        parts[v, u] = count
                        queue[queued, 0], queue[queued, 1] = v, u
                        queued += 1
            if queued >= smallest or count == 0:
                count += 1
                continue
            before = parts[row, column - 1] if column else parts[row - 1, column]
            for pixel in range(queued):
                parts[queue[pixel, 0], queue[pixel, 1]] = before
    return parts
