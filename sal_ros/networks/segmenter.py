"""From a keyframe to a verdict: DINOv2 and our head find whole objects, and SAM 2 outlines them."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional
from transformers import Dinov2Model, Sam2Model

from sal_ros.data.network_prediction import EMBEDDING_LENGTH, NetworkPrediction
from sal_ros.networks.backbone import as_pixels, patch_features
from sal_ros.networks.device import DEVICE, mixed_precision
from sal_ros.networks.head import PATCH, Answer, Head, box_iou, likeness_of
from sal_ros.networks.masks import Masks

PATCHES = 650  # into which a keyframe is cut, whatever its size


class BoxRules(NamedTuple):
    """Scores are a cell's chance to be on an object, times its box's expected IoU."""

    least_score: float = 0.25
    same_iou: float = 0.5  # of two cells' boxes, which then vote for one
    least_votes: float = 1.5  # the sum of their scores
    most: int = 32  # Each takes SAM its time.


class MaskRules(NamedTuple):
    least_quality: float = 0.2
    least_cells: int = 30
    most_taken: float = 0.35  # the share of a mask that better ones may have claimed already


BOXES, MASKS = BoxRules(), MaskRules()


class Segmenter:
    """The arguments are folders with the two networks, and the head's file."""

    def __init__(self, features: Path, masks: Path, head: Path) -> None:
        self._backbone = Dinov2Model.from_pretrained(features).to(DEVICE)
        self._sam = Sam2Model.from_pretrained(masks).to(DEVICE)
        self._head = Head().eval().to(DEVICE)
        self._head.load_state_dict(load_file(head))

    @torch.inference_mode()
    def predict(self, color: np.ndarray, shape: tuple[int, int]) -> NetworkPrediction:
        """Of an RGB picture, on a grid of that shape."""
        pixels = as_pixels(color, PATCHES, PATCH).to(DEVICE)
        with mixed_precision():
            features = patch_features(self._backbone, pixels).float()
        answer = Answer(*(each[0] for each in self._head(features, likeness_of(features), pixels)))
        height, width = answer.object.shape
        answer = answer._replace(boxes=answer.boxes / answer.boxes.new_tensor([width, height] * 2))
        labels, qualities = np.zeros(shape, np.uint8), np.empty(0, np.float32)
        if len(boxes := _voted_boxes(answer)):
            odds, ious = Masks(self._sam, color).in_boxes(boxes)
            masks = _resized(odds, shape) > 0
            labels, qualities = _apart(masks, _agreement(masks, answer) * ious.sqrt())
        chances = _resized(torch.stack([answer.object, answer.person]), shape).sigmoid()
        embeddings = _embeddings(labels, len(qualities), features[0, -EMBEDDING_LENGTH:])
        objectness, person = chances.cpu().numpy()
        return NetworkPrediction(
            labels, qualities, embeddings, objectness, person, np.ones(shape, bool)
        )


def _voted_boxes(answer: Answer) -> torch.Tensor:
    """Non-maximum suppression, in which the suppressed cells have a say in the box."""
    scores = answer.object.sigmoid() * answer.fit.sigmoid()
    boxes, scores = (each[scores > BOXES.least_score] for each in (answer.boxes, scores))
    voted: list[torch.Tensor] = []
    while len(scores) and len(voted) < BOXES.most:
        agrees = box_iou(boxes, boxes[scores.argmax()]) > BOXES.same_iou
        agrees[scores.argmax()] = True
        if scores[agrees].sum() > BOXES.least_votes:
            weights = scores[agrees] ** 2
            voted.append(weights @ boxes[agrees] / weights.sum())
        boxes, scores = boxes[~agrees], scores[~agrees]
    return torch.stack(voted).clamp(0, 1) if voted else boxes[:0]


def _agreement(masks: torch.Tensor, answer: Answer) -> torch.Tensor:
    """How far the cells of each mask say that they are on an object, and on one with its box."""
    height, width = masks.shape[1:]
    rects = np.array([cv2.boundingRect(mask.view(np.uint8)) for mask in masks.cpu().numpy()], float)
    rects[:, 2:] += rects[:, :2]
    boxes = answer.boxes.new_tensor(rects / ([width, height] * 2))
    ious = box_iou(answer.boxes.clamp(0, 1), boxes[:, None, None])
    votes = answer.object.sigmoid() * (ious * answer.fit.sigmoid()).sqrt()
    shares = _shares(masks, answer.object.shape)
    return (shares * votes).sum((1, 2)) / (shares.sum((1, 2)) + 1e-6)


def _apart(masks: torch.Tensor, qualities: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The labels and qualities of the best masks that don't overlap."""
    labels, kept = np.zeros(masks.shape[1:], np.uint8), []
    for row in qualities.argsort(descending=True, stable=True).tolist():
        mask, quality = masks[row].cpu().numpy(), float(qualities[row])
        free = mask & (labels == 0)
        needed = max((1 - MASKS.most_taken) * mask.sum(), MASKS.least_cells)
        if quality > MASKS.least_quality and free.sum() >= needed:
            kept.append(quality)
            labels[free] = len(kept)
    return labels, np.array(kept, np.float32)


def _embeddings(labels: np.ndarray, count: int, features: torch.Tensor) -> np.ndarray:
    """The mean of the patches that each object covers."""
    if not count:
        return np.empty((0, len(features)), np.float32)
    masks = torch.from_numpy(labels == np.arange(1, count + 1)[:, None, None]).to(features.device)
    means = _shares(masks, features.shape[1:]).square().flatten(1) @ features.flatten(1).T
    return functional.normalize(means).cpu().numpy()


def _shares(masks: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    return functional.adaptive_avg_pool2d(masks.float(), tuple(shape))


def _resized(planes: torch.Tensor, shape: tuple[int, int]) -> torch.Tensor:
    return functional.interpolate(planes[None], shape, mode="bilinear")[0]
