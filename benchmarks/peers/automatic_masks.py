"""SAM 2's automatic masks: a prompt at each point of a grid, and then the stable answers."""

import cv2
import numpy as np
import torch
from transformers import Sam2Model

from sal_ros import Config
from sal_ros.networks.hub import model_folder
from sal_ros.networks.pixels import DEVIATION, MEAN
from sal_ros.networks.segmenter import box_iou

# As in the generator of SAM 2's authors.
SIDE, POINTS_PER_SIDE = 1024, 32
LEAST_IOU, LEAST_STABILITY, SAME_BOX = 0.8, 0.95, 0.7
POINTS_AT_ONCE = 4  # the quickest on a CPU


class AutomaticMasks:
    """Segments everything in a picture by prompting SAM 2 with a grid of points."""

    def __init__(self, config: Config) -> None:
        torch.set_num_threads(config.threads)
        folder = model_folder(config, "masks")
        self._network = Sam2Model.from_pretrained(folder)

    @torch.inference_mode()
    def of(self, rgb: np.ndarray) -> list[np.ndarray]:
        """Return the masks of an RGB picture as boolean images, the best first."""
        square = (cv2.resize(rgb, (SIDE, SIDE)) - np.array(MEAN)) / DEVIATION
        pixels = torch.from_numpy(square.astype(np.float32)).permute(2, 0, 1)[None]
        embeddings = self._network.get_image_embeddings(pixels)
        steps = (torch.arange(POINTS_PER_SIDE) + 0.5) * SIDE / POINTS_PER_SIDE
        found: list[tuple[float, np.ndarray]] = []
        for points in torch.cartesian_prod(steps, steps).split(POINTS_AT_ONCE):
            answer = self._network(image_embeddings=embeddings, input_points=points[None, :, None])
            odds, ious = answer.pred_masks[0].flatten(0, 1), answer.iou_scores.flatten()
            stability = (odds > 1).sum((1, 2)) / (odds > -1).sum((1, 2))
            is_good = (ious > LEAST_IOU) & (stability >= LEAST_STABILITY)
            found += zip(ious[is_good].tolist(), odds[is_good].numpy(), strict=True)
        masks, boxes = [], np.empty((0, 4))
        for _, small in sorted(found, key=lambda each: -each[0]):
            mask = cv2.resize(small, rgb.shape[1::-1]) > 0
            x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
            box = np.array([x, y, x + width, y + height])
            if not (box_iou(boxes, box) > SAME_BOX).any():
                masks.append(mask)
                boxes = np.vstack([boxes, box])
        return masks
