"""Fits our head on DINOv2. DINOv2 stays as it is, so its features are computed once."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from scipy.ndimage import find_objects
from torch.nn import functional

from sal_ros.networks.dinov2 import PATCH, Dinov2
from sal_ros.networks.head import STRIDE, neighbour_similarity
from sal_ros.networks.pixels import as_pixels
from training.boosting import SEED
from training.head_network import Answer, Head, box_iou
from training.optimizer import Optimizer
from training.pictures import FIRST_PERSON, NO_PERSON, UNKNOWN, Picture

PATCHES = 23 * 17  # about a picture's own size
BATCH = 12
TYPICAL_AREA = 25  # cells; those of smaller objects weigh more, so that each object counts
DOUBTFUL_WEIGHT = 0.1  # of what is no person and may or may not be an object


class Lessons(NamedTuple):
    """What the head is fitted on, with a row for each picture."""

    features: torch.Tensor  # float16
    pixels: torch.Tensor  # likewise
    labels: torch.Tensor  # of the cells
    boxes: torch.Tensor  # by label, in cells


def lessons_of(pictures: list[Picture], backbone: Dinov2) -> Lessons:
    """Compute the pictures' features as a run does, and their labels and boxes in cells."""
    inputs = [as_pixels(each.color, PATCHES, PATCH).astype(np.float16) for each in pictures]
    features = [backbone.features(each.astype(np.float32)).astype(np.float16) for each in inputs]
    pixels = torch.from_numpy(np.concatenate(inputs))
    size = [side // STRIDE for side in pixels.shape[:1:-1]]
    labels = [cv2.resize(p.labels, size, interpolation=cv2.INTER_NEAREST_EXACT) for p in pictures]
    boxes = np.zeros((len(pictures), UNKNOWN + 1, 4), np.float32)
    for row, picture in enumerate(pictures):
        for label, window in enumerate(find_objects(picture.labels), 1):
            if window:
                rows, columns = window
                boxes[row, label] = columns.start, rows.start, columns.stop, rows.stop
    boxes *= np.tile(np.divide(size, pictures[0].labels.shape[::-1]), 2)
    return Lessons(_as_batch(features), pixels, *map(torch.from_numpy, (np.array(labels), boxes)))


def fit_head(lessons: Lessons, start: Path | None, path: Path, steps: int) -> None:
    """Fit the head, from the weights at `start` or else from random ones, and write `path`."""
    torch.manual_seed(SEED)
    head = Head().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    if start:
        head.load_state_dict(load_file(start))
    optimizer = Optimizer(head, steps, is_continued=bool(start))
    images = lessons.features.permute(0, 2, 3, 1).numpy()
    plain, mirrored = (
        _as_batch([neighbour_similarity(each[:, ::step].astype(np.float32)) for each in images])
        for step in (1, -1)
    )
    for step in range(steps):
        rows = torch.randint(len(lessons.labels), (BATCH,))
        features, pixels, labels, boxes = (column[rows] for column in lessons)
        if step % 2:  # The features of a mirrored picture would be much the same.
            features, pixels, labels = (each.flip(-1) for each in (features, pixels, labels))
            boxes[..., ::2] = labels.shape[-1] - boxes[..., [2, 0]]
        planes = features, (mirrored if step % 2 else plain)[rows], pixels
        inputs = (each.to(torch.float32, memory_format=torch.channels_last) for each in planes)
        optimizer.step(_loss(head(*inputs), labels.long(), boxes))
    weights = head.state_dict().items()
    save_file({name: each.half().contiguous() for name, each in weights}, path)


def _as_batch(images: list[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.array(images)).permute(0, 3, 1, 2)


def _loss(answer: Answer, labels: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
    def entropy(odds: torch.Tensor, truth: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        return functional.binary_cross_entropy_with_logits(odds, truth.float(), weights.float())

    is_object = (labels > 0) & (labels < FIRST_PERSON)
    is_person, is_known = (labels >= FIRST_PERSON) & (labels < NO_PERSON), labels != UNKNOWN
    rows = torch.arange(len(labels))[:, None, None]
    areas = torch.stack([each.flatten().bincount(minlength=UNKNOWN + 1) for each in labels])
    emphasis = (TYPICAL_AREA / areas[rows, labels]).pow(0.6).clamp(0.1, 2.5) * is_object
    weights = torch.where(labels == NO_PERSON, DOUBTFUL_WEIGHT, emphasis.clamp(min=1) * is_known)
    ious = box_iou(answer.boxes, boxes[rows, labels])
    return 4 * (
        entropy(answer.object, is_object, weights)
        + entropy(answer.person, is_person, is_known)
        + entropy(answer.fit, ious.detach() * is_object, emphasis)
        - 2 * ((ious + 0.05).log() * emphasis).mean()
    )
