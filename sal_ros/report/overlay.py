"""Draws a frame with its objects over it."""

import colorsys

import cv2
import numpy as np

from sal_ros.data.proposal import Proposal
from sal_ros.data.result import Result

TINT = 0.35
FONT = cv2.FONT_HERSHEY_SIMPLEX
GOLDEN_TURN = 0.381966  # The step in hue from one id to the next, which keeps their colours apart.


def color_of(id: int) -> tuple[int, int, int]:
    """Return the RGB colour, from 0 to 255, in which an id is drawn everywhere."""
    red, green, blue = colorsys.hsv_to_rgb(id * GOLDEN_TURN % 1, 0.75, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def draw_overlay(result: Result) -> np.ndarray:
    """Return the blanked RGB frame with each object tinted, outlined, and tagged with its id."""
    image = result.blanked_color()
    zoom = max(image.shape[1] / 640, 0.6)
    for found in result.objects:
        _tint_and_outline(image, found, zoom)
    for found in result.objects:
        _tag(image, found, zoom)
    return image


def _tint_and_outline(image: np.ndarray, found: Proposal, zoom: float) -> None:
    area, mask, color = image[found.roi.slices], found.roi_mask.astype(np.uint8), color_of(found.id)
    tinting = np.column_stack([(1 - TINT) * np.eye(3), TINT * np.array(color)])
    cv2.copyTo(cv2.transform(area, tinting), mask, area)
    contours, _ = cv2.findContours(
        mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=found.roi[:2]
    )
    cv2.drawContours(image, contours, -1, color, round(2 * zoom))


def _tag(image: np.ndarray, found: Proposal, zoom: float) -> None:
    text, scale, pad = str(found.id), 0.5 * zoom, round(3 * zoom)
    (width, height), _ = cv2.getTextSize(text, FONT, scale, 1)
    x, y = found.roi.x + (found.roi.width - width) // 2, max(found.roi.y, height + pad)
    corners = (x - pad, y - height - pad), (x + width + pad, y + pad)
    cv2.rectangle(image, *corners, color_of(found.id), cv2.FILLED)
    cv2.putText(image, text, (x, y), FONT, scale, (0, 0, 0), 1, cv2.LINE_AA)
