"""Computes the overlaps between true objects and found masks."""

from typing import Any

import numpy as np
import scipy.ndimage

from sal_ros.evaluation.truth import Boxes, Masks
from sal_ros.io.results.rle import mask_of_coco_rle


def shared_pixels(truth: Masks, labels: np.ndarray) -> np.ndarray:
    """Count the labelled pixels by true label (row) and found label (column); 0 is background."""
    shape = (len(truth.names) + 1, int(labels.max()) + 1)
    pairs = truth.labels.astype(np.intp, copy=False) * shape[1] + labels
    pairs = pairs.ravel() if truth.known.all() else pairs[truth.known]
    return np.bincount(pairs, minlength=np.prod(shape)).reshape(shape)


def label_ious(
    truth: Masks | Boxes, labels: np.ndarray, with_unlabelled: bool = False
) -> np.ndarray:
    """Return the IoU of each true object (row) with each found label from 1 up (column).

    A found label's pixels in unlabelled areas count against it only if `with_unlabelled` is set.
    """
    if isinstance(truth, Boxes):
        windows = [window or np.s_[0:0, 0:0] for window in scipy.ndimage.find_objects(labels)]
        return _box_ious(
            truth.corners, np.array([(x.start, y.start, x.stop, y.stop) for y, x in windows])
        )
    shared = shared_pixels(truth, labels)
    found = np.bincount(labels.ravel()) if with_unlabelled else shared.sum(axis=0)
    return (shared / np.maximum(shared.sum(axis=1)[:, None] + found - shared, 1))[1:, 1:]


def proposal_ious(truth: Masks | Boxes, proposals: list[dict[str, Any]]) -> np.ndarray:
    """Return the IoU of each true object (row) with each entry of a `proposals.jsonl` line."""
    if isinstance(truth, Boxes):
        boxes = np.reshape([proposal["bbox"] for proposal in proposals], (-1, 4))
        return _box_ious(truth.corners, np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]))
    bins = len(truth.names) + 1
    sizes = np.bincount(truth.labels.ravel(), minlength=bins)
    ious = np.zeros((bins, len(proposals)))
    for column, proposal in enumerate(proposals):
        mask = mask_of_coco_rle(proposal["segmentation"]) & truth.known
        shared = np.bincount(truth.labels[mask], minlength=bins)
        ious[:, column] = shared / np.maximum(sizes + shared.sum() - shared, 1)
    return ious[1:]


def _box_ious(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    a, b = rows.reshape(-1, 1, 4), columns.reshape(1, -1, 4)
    shared = np.maximum(
        np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0
    ).prod(axis=2)
    areas = [(boxes[..., 2:] - boxes[..., :2]).prod(axis=2) for boxes in (a, b)]
    return shared / np.maximum(areas[0] + areas[1] - shared, 1)
