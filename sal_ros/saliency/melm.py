"""Integrates saliency maps with two layers of ELMs: one improves each map, and one joins them."""

from collections.abc import Sequence

import numpy as np

from sal_ros.saliency.elm import Machine
from sal_ros.saliency.photo import Photo
from sal_ros.saliency.pixel_walk import ONE_HOP, walk

FINE_SCALES = (400, 600)  # superpixels; the first layer finds the object, the second its outline


def melm(
    rgb: np.ndarray, priors: Sequence[np.ndarray], weights: Sequence[float] | None = None
) -> np.ndarray:
    """Integrate any saliency maps of the image into one. All are HxW float32 from 0 to 1."""
    photo = Photo(rgb)
    first_layer = Machine(photo)
    improved_maps = [first_layer.improved(photo.cropped(prior)) for prior in priors]
    consensus = np.average(improved_maps, axis=0, weights=weights).astype(np.float32)
    refined = Machine(photo, FINE_SCALES, cues=improved_maps).improved(consensus)
    # Squaring clears the haze that averaging leaves on the background.
    integrated = ((consensus + refined) / 2) ** 2
    return photo.restored(integrated + walk(photo.lab, integrated, ONE_HOP))
