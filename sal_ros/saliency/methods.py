"""The table of saliency methods."""

from collections.abc import Callable

import numpy as np

from sal_ros.config import SaliencyConfig
from sal_ros.errors import unknown_name
from sal_ros.frame import checked_color
from sal_ros.saliency.vocus2 import vocus2
from sal_ros.saliency.vocus2_fast import vocus2_fast

Method = Callable[[np.ndarray, SaliencyConfig], np.ndarray]

METHODS: dict[str, Method] = {"vocus2": vocus2, "vocus2-fast": vocus2_fast}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise unknown_name("saliency method", name, METHODS)
    return METHODS[name]


def compute(
    rgb: np.ndarray, method: str | None = None, config: SaliencyConfig | None = None
) -> np.ndarray:
    """The saliency of an HxWx3 uint8 image, as HxW float32 from 0 to 1."""
    config = config or SaliencyConfig()
    return find_method(method or config.method)(checked_color(rgb), config)
