"""Encodes a frame's hidden pixels as a short text in `frames.jsonl`, for exports to blank."""

import base64
import math

import cv2
import numpy as np

from sal_ros.io.images import decode_image

BLOCKS = 160  # blocks along the frame's longer side; results on disk depend on this number


def encode_hidden(hidden: np.ndarray | None) -> str | None:
    """Return a base64 PNG with a pixel for each block, which is white if any of it is hidden."""
    if hidden is None or not hidden.any():
        return None
    side = _block_side(hidden.shape)
    blocks = cv2.dilate(hidden.view(np.uint8), np.ones((side, side), np.uint8), anchor=(0, 0))
    options = [cv2.IMWRITE_PNG_BILEVEL, 1, cv2.IMWRITE_PNG_COMPRESSION, 6]
    png = cv2.imencode(".png", blocks[::side, ::side] * np.uint8(255), options)[1]
    return base64.b64encode(png.tobytes()).decode()


def decode_hidden(text: str, shape: tuple[int, ...]) -> np.ndarray:
    """Return the mask for a frame of that height and width. A damaged text raises ValueError."""
    blocks = decode_image(base64.b64decode(text), "a mask of hidden pixels", cv2.IMREAD_GRAYSCALE)
    side = _block_side(shape)
    if blocks.shape != tuple(math.ceil(length / side) for length in shape):
        raise ValueError("a mask of hidden pixels does not fit its frame")
    return (blocks > 0).repeat(side, axis=0).repeat(side, axis=1)[: shape[0], : shape[1]]


def _block_side(shape: tuple[int, ...]) -> int:
    return math.ceil(max(shape) / BLOCKS)
