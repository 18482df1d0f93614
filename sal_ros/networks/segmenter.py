"""Segments a keyframe: DINOv2 and our head find whole objects, and SAM 2 may outline them."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from sal_ros.data.network_prediction import EMBEDDING_LENGTH, NetworkPrediction
from sal_ros.networks.dinov2 import PATCH, Dinov2
from sal_ros.networks.head import Cells, Head
from sal_ros.networks.pixels import as_pixels
from sal_ros.networks.sam import Sam

PATCHES, FINE_PATCHES = 590, 1100  # into which a keyframe is cut, whatever its size


class BoxRules(NamedTuple):
    """Thresholds for boxes. A cell's score is its chance to be on an object, times its fit."""

    least_score: float = 0.15
    same_iou: float = 0.45  # of two cells' boxes, which then vote for one
    least_votes: float = 0.8  # the sum of their scores
    most: int = 32  # Each box costs SAM time.


class MaskRules(NamedTuple):
    """Thresholds for making masks from boxes, and for keeping them."""

    voter_ious: tuple[float, float] = (0.25, 0.6)  # from a cell's vote for another box to this one
    least_vote: float = 0.4  # from which a cell is in a mask that SAM has not outlined
    least_quality: float = 0.2
    least_cells: int = 30
    most_taken: float = 0.35  # the share of a mask that better ones may have claimed already


BOXES, MASKS = BoxRules(), MaskRules()


class Segmenter:
    """Finds the whole objects and the people in a picture."""

    def __init__(self, backbone: Dinov2, head: Head, sam: Sam) -> None:
        self._backbone, self._head, self._sam = backbone, head, sam

    def predict(
        self,
        color: np.ndarray,
        shape: tuple[int, ...],
        has_depth: bool = False,
        is_fine: bool = False,
    ) -> NetworkPrediction:
        """Segment an RGB picture, and return the result on a grid of the given shape.

        Frames with depth have good outlines of their own, so they get the head's coarse masks and
        save the time that SAM takes. With `is_fine`, DINOv2 takes twice as long and finds smaller
        things.
        """
        pixels = as_pixels(color, FINE_PATCHES if is_fine else PATCHES, PATCH)
        features = self._backbone.features(pixels)
        cells = self._head.cells(features, pixels)
        labels, qualities = np.zeros(shape, np.uint8), np.empty(0, np.float32)
        if len(boxes := _voted_boxes(cells)):
            odds, ious = _voters(cells, boxes) if has_depth else self._sam.masks(color, boxes)
            masks = np.array([cv2.resize(each, shape[::-1]) > 0 for each in odds])
            agreements = np.array([_agreement(mask, cells) for mask in masks])
            labels, qualities = _without_overlap(masks, agreements * np.sqrt(ious))
        embeddings = _embeddings(labels, len(qualities), features[..., -EMBEDDING_LENGTH:])
        objectness, person = (
            expit(cv2.resize(x, shape[::-1])) for x in (cells.object, cells.person)
        )
        is_known = np.ones(shape, bool)
        return NetworkPrediction(labels, qualities, embeddings, objectness, person, is_known)


def box_iou(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return the IoU of one box with each of many. The last axis is left, top, right, bottom."""
    left, top, right, bottom = np.moveaxis(boxes, -1, 0)
    width = np.minimum(right, box[2]) - np.maximum(left, box[0])
    height = np.minimum(bottom, box[3]) - np.maximum(top, box[1])
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    areas = (right - left) * (bottom - top) + (box[2] - box[0]) * (box[3] - box[1])
    return shared / (areas - shared + 1e-6)


def _voted_boxes(cells: Cells) -> np.ndarray:
    """Suppress all but the best boxes, and let the suppressed cells have a say in their sides."""
    scores = expit(cells.object) * expit(cells.fit)
    boxes, scores = (each[scores > BOXES.least_score] for each in (cells.boxes, scores))
    voted: list[np.ndarray] = []
    while len(scores) and len(voted) < BOXES.most:
        agrees = box_iou(boxes, boxes[scores.argmax()]) > BOXES.same_iou
        agrees[scores.argmax()] = True
        if scores[agrees].sum() > BOXES.least_votes:
            voted.append(np.average(boxes[agrees], axis=0, weights=scores[agrees] ** 2))
        boxes, scores = boxes[~agrees], scores[~agrees]
    return np.clip(voted, 0, 1)


def _voters(cells: Cells, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, in the form of `Sam.masks`, images that are positive where cells vote for a box."""
    votes, objectness = cells.boxes.clip(0, 1), expit(cells.object)
    shares = np.array([np.interp(box_iou(votes, box), MASKS.voter_ious, (0, 1)) for box in boxes])
    return (objectness * shares - MASKS.least_vote).astype(np.float32), np.ones(len(boxes))


def _agreement(mask: np.ndarray, cells: Cells) -> float:
    """Rate how strongly a mask's cells say that they are on an object with the mask's box."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = np.divide([x, y, x + width, y + height], 2 * mask.shape[::-1])
    shares = _shares(mask, cells.object.shape)
    inside = Cells(*(each[shares > 0] for each in cells))
    ious = box_iou(inside.boxes.clip(0, 1), box)
    votes = expit(inside.object) * np.sqrt(ious * expit(inside.fit))
    return float((shares[shares > 0] * votes).sum() / (shares.sum() + 1e-6))


def _without_overlap(masks: np.ndarray, qualities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the label image and the qualities of the best masks that hardly overlap."""
    labels, kept = np.zeros(masks.shape[1:], np.uint8), []
    for row in np.argsort(-qualities, kind="stable"):
        free = masks[row] & (labels == 0)
        needed = max((1 - MASKS.most_taken) * masks[row].sum(), MASKS.least_cells)
        if qualities[row] > MASKS.least_quality and free.sum() >= needed:
            kept.append(qualities[row])
            labels[free] = len(kept)
    return labels, np.array(kept, np.float32)


def _embeddings(labels: np.ndarray, count: int, features: np.ndarray) -> np.ndarray:
    """Average the features of the patches that each object covers, and scale to unit length."""
    embeddings = np.empty((count, features.shape[2]), np.float32)
    for row in range(count):
        shares = _shares(labels == row + 1, features.shape[:2])
        total = (shares[shares > 0, None] ** 2 * features[shares > 0]).sum(axis=0)
        embeddings[row] = total / np.linalg.norm(total)
    return embeddings


def _shares(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return how much of each cell of another grid the mask covers."""
    return cv2.resize(mask.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
