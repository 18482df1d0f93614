"""Draws a photo with its saliency over it."""

import cv2
import numpy as np

from sal_ros.saliency.maps import as_bytes

TINT = 0.6  # leaves the photo readable under the colours


def draw_heat_map(rgb: np.ndarray, saliency: np.ndarray) -> np.ndarray:
    """Return an RGB heat map over the photo, from dark at saliency 0 to pale yellow at 1."""
    heat = cv2.applyColorMap(as_bytes(saliency), cv2.COLORMAP_INFERNO)
    # The photo is made grey, since its own colours would be read as heat.
    grey = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return cv2.addWeighted(cv2.cvtColor(heat, cv2.COLOR_BGR2RGB), TINT, grey, 1 - TINT, 0)
