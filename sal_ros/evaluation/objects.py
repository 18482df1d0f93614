"""Scores a frame's objects against true masks, by the measures of unseen-object segmentation."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from sal_ros.evaluation.overlaps import label_ious, shared_pixels
from sal_ros.evaluation.recall import RIGHT_IOU
from sal_ros.evaluation.truth import Masks

BOUNDARY_TOLERANCE = 0.003  # of the image's diagonal
GOOD_F = 0.75


class ObjectScores(NamedTuple):
    """One frame's segmentation scores, each from 0 to 1."""

    overlap_f: float
    boundary_f: float
    percent_75: float  # The share of true objects whose F is above `GOOD_F`.


def score_objects(truth: Masks, labels: np.ndarray) -> ObjectScores:
    """Score an HxW label image, matching true and found objects one to one for the best total F."""
    shared = shared_pixels(truth, labels)
    found = np.flatnonzero(shared.sum(axis=0)[1:]) + 1
    if not truth.names or not found.size:
        return ObjectScores(*[float(not truth.names and not found.size)] * 3)
    true_sizes = shared.sum(axis=1)[1:]
    found_sizes = shared.sum(axis=0)[found]
    shared = shared[1:, found]
    pair_f = 2 * shared / np.add.outer(true_sizes, found_sizes)
    rows, columns = linear_sum_assignment(pair_f, maximize=True)
    true_edges = [_edge(truth.labels == number + 1) for number in range(len(truth.names))]
    found_edges = [_edge((labels == label) & truth.known) for label in found]
    precision = _share_near(found_edges, columns, [true_edges[row] for row in rows])
    recall = _share_near(true_edges, rows, [found_edges[column] for column in columns])
    return ObjectScores(
        overlap_f=2 * shared[rows, columns].sum() / (true_sizes.sum() + found_sizes.sum()),
        boundary_f=2 * precision * recall / max(precision + recall, 1e-12),
        percent_75=np.count_nonzero(pair_f[rows, columns] > GOOD_F) / len(truth.names),
    )


def objects_are_right(truth: Masks, labels: np.ndarray) -> list[bool]:
    """Return whether each found object matches a true one, leaving out mostly unlabelled ones."""
    flat = labels.ravel()
    is_labelled = np.bincount(flat, truth.known.ravel())[1:] > np.bincount(flat)[1:] / 2
    return (label_ious(truth, labels).max(axis=0, initial=0) >= RIGHT_IOU)[is_labelled].tolist()


def _edge(mask: np.ndarray) -> np.ndarray:
    """Mark the pixels whose 2x2 block, down and to the right, crosses the mask's boundary."""
    block = np.ones((2, 2), np.uint8)
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_GRADIENT, block, anchor=(0, 0))


def _share_near(edges: list[np.ndarray], matched: np.ndarray, partners: list[np.ndarray]) -> float:
    """Return the share of all edge pixels that lie near the edge of their object's match."""
    reach = int(np.ceil(BOUNDARY_TOLERANCE * np.hypot(*edges[0].shape)))
    disc = (np.hypot(*np.indices((2 * reach + 1,) * 2) - reach) <= reach).astype(np.uint8)
    near = [
        edges[index] & cv2.dilate(partner, disc)
        for index, partner in zip(matched, partners, strict=True)
    ]
    return float(sum(map(np.count_nonzero, near)) / max(sum(map(np.count_nonzero, edges)), 1))
