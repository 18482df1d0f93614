"""Masks for boxes, by SAM 2."""

import numpy as np
import torch
from transformers import Sam2Model

from sal_ros.networks.backbone import as_pixels
from sal_ros.networks.device import mixed_precision

SIDE_STEP = 32  # pixels; its encoder takes any size in such steps
STEPS = 120  # squares of that side, an eighth of the pixels that it was trained on
BOXES_AT_ONCE = 4  # More would not fit into the processor's cache.


class Masks:
    """Of one picture."""

    def __init__(self, network: Sam2Model, color: np.ndarray) -> None:
        pixels = as_pixels(color, STEPS, SIDE_STEP).to(network.device)
        sizes = [[side // stride for side in pixels.shape[2:]] for stride in (4, 8, 16)]
        network.backbone_feature_sizes, network.prompt_encoder.image_embedding_size = (
            sizes,
            sizes[-1],
        )
        with mixed_precision():
            embeddings = network.get_image_embeddings(pixels)
        self._network, self._embeddings = network, [each.float() for each in embeddings]

    def in_boxes(self, boxes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """For Nx4 boxes in shares of the picture: small images of log-odds, and expected IoUs."""
        answers = [
            self._network(
                image_embeddings=self._embeddings,
                input_boxes=some[None] * self._network.prompt_encoder.input_image_size,
                multimask_output=False,
            )
            for some in boxes.split(BOXES_AT_ONCE)
        ]
        odds = torch.cat([answer.pred_masks[0, :, 0] for answer in answers])
        return odds, torch.cat([answer.iou_scores[0, :, 0] for answer in answers])
