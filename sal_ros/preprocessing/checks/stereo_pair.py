"""Notices an image that holds both views of a stereo camera."""

import cv2
import numpy as np

from sal_ros.preprocessing.checks.features import Features

SEAM_CONTRAST = 2.0  # times the steps between the columns beside it
WIDE = 2.1  # width over height, beyond which black borders may hide the seam
# Shares of one view's width and height, by which a point may move between the views.
MOST_DISPARITY, MOST_RISE = 0.3, 0.04
LEAST_MATCHED = 0.15  # the share of the features that must match
FEWEST_MATCHES = 25
# Matches must cover this many of a view's 4x4 parts. Two identical objects cover fewer.
LEAST_COVERED = 6
FRAMES_TO_DECIDE = 3


class StereoPairCheck:
    """Checks a camera's first images for a stereo pair, and costs nothing once they pass."""

    def __init__(self) -> None:
        self._layout = ""
        self._pairs = self._singles = 0  # Only consecutive single views are counted.

    @property
    def is_settled(self) -> bool:
        """True once the images have shown to be single views."""
        return self._singles >= FRAMES_TO_DECIDE * (3 if self._pairs else 1)

    def add(self, color: np.ndarray) -> None:
        """Look at one more RGB image. A blank one, as cameras give at first, says nothing."""
        if self.is_settled or color[::16, ::16].std() < 4:
            return
        if layout := stereo_layout(color):
            self._layout, self._pairs, self._singles = layout, self._pairs + 1, 0
        else:
            self._singles += 1

    def fault(self, is_final: bool = False) -> str | None:
        """Return the message for a stereo pair. With `is_final`, no further images will come."""
        is_sure = self._pairs >= FRAMES_TO_DECIDE or (is_final and self._pairs > self._singles)
        if self.is_settled or not is_sure:
            return None
        crop = "iw/2:ih" if self._layout == "side by side" else "iw:ih/2"
        return (
            f"The images hold a stereo camera's two views {self._layout}, so everything would be "
            "listed twice. Use the topic of one view, or crop them: ffmpeg -i IN -vf "
            f"crop={crop}:0:0 OUT. If they are one view after all, set check_images to false."
        )


def stereo_layout(color: np.ndarray) -> str | None:
    """Say how an RGB image holds two views of one scene, or return None if it is one view."""
    height, width, _ = color.shape
    x, y = width // 2, height // 2
    if (width > WIDE * height or _has_seam(color)) and _are_views(color[:, :x], color[:, -x:]):
        return "side by side"
    if _has_seam(color.swapaxes(0, 1)) and _are_views(color[:y], color[-y:]):
        return "one above the other"
    return None


def _has_seam(color: np.ndarray) -> bool:
    """True if the image breaks off between its two middle columns."""
    middle = color.shape[1] // 2
    steps = np.abs(np.diff(color[:, middle - 6 : middle + 6].astype(int), axis=1)).mean(axis=(0, 2))
    return bool(steps[5] > SEAM_CONTRAST * np.median(steps))


def _are_views(first: np.ndarray, second: np.ndarray) -> bool:
    """True if features all over one image lie at about the same height in the other."""
    features, size = Features.of(first), first.shape[1::-1]
    here, there = (pixels / size for pixels in features.matches(Features.of(second)))
    fitting = here[(np.abs(there - here) < (MOST_DISPARITY, MOST_RISE)).all(axis=1)]
    enough = max(FEWEST_MATCHES, LEAST_MATCHED * len(features.pixels))
    parts = np.unique((4 * fitting).astype(int) @ (1, 4))
    return len(fitting) >= enough and len(parts) >= LEAST_COVERED and not _repeats(first)


def _repeats(color: np.ndarray) -> bool:
    """True if an image's first columns come again further right, as tiles do."""
    green = cv2.resize(color[..., 1].copy(), (480, 120), interpolation=cv2.INTER_AREA)
    likeness = cv2.matchTemplate(green, green[:, :120], cv2.TM_CCOEFF_NORMED).ravel()
    return bool((likeness - np.minimum.accumulate(likeness) > 0.2)[likeness > 0.9].any())
