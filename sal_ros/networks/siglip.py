"""SigLIP, which embeds pictures and words so that those which belong together lie near."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from tokenizers import Tokenizer
from torch.nn import functional
from transformers import SiglipModel
from transformers.utils import logging

from sal_ros.networks.device import DEVICE, USES_BFLOAT16

GREY = (128, 128, 128)
PADDING = "</s>"
TEXTS_AT_ONCE = 16


class Siglip:
    """Embeddings are float32 rows of unit length. Two threads may use it at once."""

    def __init__(self, folder: Path, threads: int) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        torch.set_num_threads(threads)
        self._type = torch.bfloat16 if USES_BFLOAT16 else torch.float32
        self._network = SiglipModel.from_pretrained(folder, dtype=self._type).to(DEVICE)
        # It was trained on texts that were all padded to this length.
        length = self._network.config.text_config.max_position_embeddings
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(length)
        self._tokenizer.enable_padding(pad_id=self._tokenizer.token_to_id(PADDING), length=length)

    @torch.inference_mode()
    def of_picture(self, rgb: np.ndarray) -> np.ndarray:
        square = _letterboxed(rgb, self._network.config.vision_config.image_size)
        pixels = torch.from_numpy(square).permute(2, 0, 1)[None] / 127.5 - 1
        answer = self._network.vision_model(pixels.to(DEVICE, self._type))
        return _unit_rows(answer.pooler_output)[0]

    @torch.inference_mode()
    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        tokens = torch.tensor([self._tokenizer.encode(text).ids for text in texts])
        batches = tokens.to(DEVICE).split(TEXTS_AT_ONCE)
        return _unit_rows(torch.cat([self._network.text_model(b).pooler_output for b in batches]))


def _letterboxed(rgb: np.ndarray, side: int) -> np.ndarray:
    """Stretched to a square instead, a brush or a bottle is known less often."""
    zoom = side / max(rgb.shape[:2])
    height, width = (max(round(zoom * each), 1) for each in rgb.shape[:2])
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    square, top, left = np.full((side, side, 3), GREY, np.uint8), side - height, side - width
    square[top // 2 :, left // 2 :][:height, :width] = cv2.resize(
        rgb, (width, height), interpolation=how
    )
    return square


def _unit_rows(embeddings: torch.Tensor) -> np.ndarray:
    return functional.normalize(embeddings.float()).cpu().numpy()
