"""Augments real frames: mirrored, rescaled, and with other frames' objects pasted in.

The real learning set has only a few objects per frame. Collages add the clutter and the occlusions
that it lacks, and keep its textures and depth noise.
"""

import dataclasses
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros import Frame

UNLABELLED = 255  # the value of a pixel without a label in OSD's label images


class Labelled(NamedTuple):
    """A frame with its HxW true labels, which are positive on objects."""

    frame: Frame
    labels: np.ndarray


def varied(still: Labelled, zoom: float, mirror: bool) -> Labelled:
    """Return the RGB-D still resized by `zoom`, and flipped left to right if `mirror`."""
    frame, labels = still
    assert frame.depth is not None and frame.camera is not None

    def changed(image: np.ndarray, how: int) -> np.ndarray:
        image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=how)
        return image[:, ::-1] if mirror else image

    color, camera = changed(frame.color, cv2.INTER_LINEAR), frame.camera.scaled(zoom)
    if mirror:
        camera = dataclasses.replace(camera, cx=color.shape[1] - 1 - camera.cx)
    depth, labels = (changed(image, cv2.INTER_NEAREST_EXACT) for image in (frame.depth, labels))
    return Labelled(Frame(color, depth, camera), labels)


def collage(stills: list[Labelled], rng: np.random.Generator) -> Labelled:
    """Return a random still with the objects of a few others, shifted and put on its table."""
    chosen = rng.choice(len(stills), rng.integers(2, 6), replace=False)
    (base, labels), *others = (varied(stills[index], 1, rng.random() < 0.5) for index in chosen)
    assert base.depth is not None
    color, depth, labels = base.color.copy(), base.depth.copy(), labels.copy()
    table = _table_depth(base, labels)
    for number, (frame, own) in enumerate(others, 1):
        assert frame.depth is not None
        is_object = (own > 0) & (own != UNLABELLED)
        # Holes beside an object are its projector shadow, and come along.
        beside = cv2.dilate(is_object.view(np.uint8), np.ones((5, 25), np.uint8)) > 0
        y, x = np.nonzero(is_object | (beside & np.isnan(frame.depth)))
        shift_y, shift_x = rng.normal(0, (45, 90)).astype(int)
        v, u = np.clip(y + shift_y, 0, len(depth) - 1), np.clip(x + shift_x, 0, depth.shape[1] - 1)
        foot = np.percentile(y, 90, method="nearest") == y
        z = frame.depth[y, x] * np.mean(table[v, u][foot] / _table_depth(frame, own)[y, x][foot])
        shown = np.where(np.isnan(z), ~(depth[v, u] < np.nanmedian(z)), ~(depth[v, u] < z))
        y, x, v, u, z = (values[shown] for values in (y, x, v, u, z))
        color[v, u] = frame.color[y, x][
            :, rng.permutation(3) if rng.random() < 0.4 else slice(None)
        ]
        depth[v, u] = z
        labels[v, u] = np.where(np.isnan(z), UNLABELLED, own[y, x] % 50 + 50 * number)
    return Labelled(Frame(color, depth, base.camera), labels)


def _table_depth(frame: Frame, labels: np.ndarray) -> np.ndarray:
    """Return the HxW depth of a plane fitted to the background, linear in inverse depth."""
    assert frame.depth is not None
    y, x = (axis[::50] for axis in np.nonzero((labels == 0) & np.isfinite(frame.depth)))
    a, b, c = np.linalg.lstsq(
        np.column_stack([x, y, np.ones(len(x))]), 1 / frame.depth[y, x], rcond=None
    )[0]
    rows, columns = np.indices(labels.shape)
    return 1 / np.maximum(a * columns + b * rows + c, 0.3)
