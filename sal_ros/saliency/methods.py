"""Lists the saliency methods by name, and runs them on an image."""

from collections import Counter
from collections.abc import Callable

import cv2
import numpy as np

from sal_ros.config import SaliencyConfig
from sal_ros.data.frame import check_image_size
from sal_ros.errors import InputError, unknown_name
from sal_ros.saliency.elm import elm
from sal_ros.saliency.manifold_ranking import manifold_ranking
from sal_ros.saliency.maps import normalized, otsu_level, resized, shrunk
from sal_ros.saliency.melm import melm
from sal_ros.saliency.multilevel import multilevel
from sal_ros.saliency.random_walk import random_walk
from sal_ros.saliency.sparse import sparse
from sal_ros.saliency.spectral import spectral
from sal_ros.saliency.vocus2 import vocus2
from sal_ros.saliency.vocus2_fast import vocus2_fast
from sal_ros.saliency.vocus2_segments import vocus2_segments

Method = Callable[[np.ndarray, SaliencyConfig], np.ndarray]

LARGEST_INPUT = 1920 * 1080  # pixels; beyond it, VOCUS2's blurs would find only fine texture

PRIORS: dict[str, Method] = {
    "vocus2": vocus2,
    "vocus2-fast": vocus2_fast,
    "vocus2-segments": vocus2_segments,
    "manifold-ranking": manifold_ranking,
    "random-walk": random_walk,
    "multilevel": multilevel,
    "sparse": sparse,
    "spectral": spectral,
}


def _elm(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    return elm(rgb, _find_prior(config.prior)(rgb, config))


def _melm(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    votes = Counter(map(_find_prior, config.priors.split(",")))
    return melm(rgb, [prior(rgb, config) for prior in votes], list(votes.values()))


METHODS: dict[str, Method] = {**PRIORS, "elm": _elm, "melm": _melm}


def find_method(name: str) -> Method:
    """Return the saliency method with this name, or raise `InputError`."""
    if name not in METHODS:
        raise unknown_name("saliency method", name, METHODS)
    return METHODS[name]


def check_names(config: SaliencyConfig) -> None:
    """Refuse a method or a prior that does not exist, before any work is done."""
    find_method(config.method)
    for name in (config.prior, *config.priors.split(",")):
        _find_prior(name)


def compute(
    rgb: np.ndarray, method: str | None = None, config: SaliencyConfig | None = None
) -> np.ndarray:
    """Return the saliency of a grey, RGB or RGBA image as HxW float32 from 0 to 1.

    The image has 8 or 16 bits per channel. `method` is a name in `METHODS`, and overrides the one
    in `config`.
    """
    config = config or SaliencyConfig()
    function, color = find_method(method or config.method), _as_rgb(np.asarray(rgb))
    saliency = function(shrunk(color, LARGEST_INPUT), config)
    if saliency.shape != color.shape[:2]:
        saliency = normalized(resized(saliency, color.shape))
    if config.binarize and saliency.any():
        return (saliency >= otsu_level(saliency)).astype(np.float32)
    return saliency


def _find_prior(name: str) -> Method:
    if name.strip() not in PRIORS:
        raise InputError(
            f"{name!r} cannot be a prior. In saliency.prior and saliency.priors, "
            f"choose from: {', '.join(PRIORS)}."
        )
    return PRIORS[name.strip()]


def _as_rgb(image: np.ndarray) -> np.ndarray:
    is_image = image.ndim >= 2 and image.shape[2:] in [(), (1,), (3,), (4,)]
    if not is_image or image.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"The image is {image.dtype} of shape {image.shape}. "
            "Pass grey, RGB or RGBA, as uint8 or uint16 with the channels last."
        )
    check_image_size(image.shape[1], image.shape[0])
    if image.dtype == np.uint16:
        image = (image >> 8).astype(np.uint8)
    if image.shape[2:] in [(), (1,)]:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    return np.ascontiguousarray(image[..., :3])
