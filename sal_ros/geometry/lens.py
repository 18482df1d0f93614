"""Lens distortion, on normalised image coordinates (x / z, y / z).

OpenCV's inverse does not converge towards the corners of a wide lens, its projection folds rays
from outside the field of view back into the image, and it lacks two of RealSense's models.
"""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sal_ros.errors import InputError, unknown_name

Coefficients = tuple[float, ...]

_ANGLES = np.radians(np.linspace(0, 89, 1781))  # off the optical axis, where a lens is tabulated
_SPIKE_WIDTH = 21  # table entries; fitted rational models have narrow poles that mean nothing
# focal lengths, about a pixel, by which the radius must fall to count as a fold
_FOLD_DEPTH = 0.002
_PRECISION = 1e-8  # focal lengths
_MOST_STEPS = 30


def _brown_conrady(x: np.ndarray, y: np.ndarray, d: Coefficients) -> tuple[np.ndarray, np.ndarray]:
    """Apply OpenCV's model, with radial, tangential, thin prism and sensor tilt terms."""
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x, tau_y = d + (0.0,) * (14 - len(d))
    r2 = x * x + y * y
    gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
    if any(d[5:8]):
        gain /= 1 + r2 * (k4 + r2 * (k5 + r2 * k6))
    gain += 2 * (p1 * y + p2 * x)
    x, y = x * gain + r2 * (p2 + s1 + s2 * r2), y * gain + r2 * (p1 + s3 + s4 * r2)
    if tau_x or tau_y:
        w = np.sin(tau_y) * x + np.cos(tau_y) * (np.cos(tau_x) - np.sin(tau_x) * y)
        x, y = np.cos(tau_x) * x / w, (np.cos(tau_y) * y - np.sin(tau_x) * np.sin(tau_y) * x) / w
    return x, y


def _modified_brown_conrady(
    x: np.ndarray, y: np.ndarray, d: Coefficients
) -> tuple[np.ndarray, np.ndarray]:
    """Apply RealSense's model, in which the tangential terms follow the radial ones."""
    k1, k2, p1, p2, k3 = d
    r2 = x * x + y * y
    radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
    gain = radial * (1 + 2 * radial * (p1 * y + p2 * x))
    return x * gain + p2 * r2, y * gain + p1 * r2


def _equidistant(x: np.ndarray, y: np.ndarray, d: Coefficients) -> tuple[np.ndarray, np.ndarray]:
    radius = _radius(x, y)
    angle = np.arctan(radius)
    gain = angle * np.polyval([*d[::-1], 1], angle * angle) / radius
    return x * gain, y * gain


def _field_of_view(x: np.ndarray, y: np.ndarray, d: Coefficients) -> tuple[np.ndarray, np.ndarray]:
    """Apply Devernay and Faugeras's model, which RealSense calls F-Theta."""
    radius = _radius(x, y)
    gain = np.arctan(2 * radius * np.tan(d[0] / 2)) / (d[0] * radius)
    return x * gain, y * gain


class _Model(NamedTuple):
    distort: Callable[[np.ndarray, np.ndarray, Coefficients], tuple[np.ndarray, np.ndarray]]
    counts: tuple[int, ...]  # the numbers of coefficients that it accepts
    asymmetric: tuple[int, ...] = ()  # the indices of the coefficients that are not radial


_MODELS = {
    "plumb_bob": _Model(_brown_conrady, (4, 5), (2, 3)),
    "rational_polynomial": _Model(_brown_conrady, (8, 12, 14), (2, 3, *range(8, 14))),
    "modified_brown_conrady": _Model(_modified_brown_conrady, (5,), (2, 3)),
    "equidistant": _Model(_equidistant, (4,)),
    "kannala_brandt4": _Model(_equidistant, (4,)),
    "ftheta": _Model(_field_of_view, (1,)),
}
_SYNONYMS = {
    **dict.fromkeys(["", "rational_polynomial", "brown_conrady", "radtan"], "plumb_bob"),
    **dict.fromkeys(["fisheye", "kannala_brandt"], "equidistant"),
    # In spite of its name, librealsense projects with it as with the modified model.
    "inverse_brown_conrady": "modified_brown_conrady",
}


def standard_form(model: str, coefficients: Coefficients) -> tuple[str, Coefficients]:
    """Return our name and coefficients for any driver's distortion model.

    A lens without distortion gets no coefficients. An unusable model raises InputError.
    """
    name = re.sub(r"[\s-]+", "_", model.strip().lower())
    name, d = _SYNONYMS.get(name, name), coefficients
    if name == "kannala_brandt4" and d:  # librealsense always sends five coefficients.
        name, d = "equidistant", d[:4]
        if not any(d):  # To ROS, zeros mean a rectified image; to librealsense, an ideal fisheye.
            return "kannala_brandt4", (0.0,) * 4
    elif name == "ftheta":
        d = d[:1]
    elif name == "equidistant" and not any(d[4:]):
        d = d[:4]
    elif name == "equidistant" and len(d) == 8:  # Orbbec: k1, k2, p1, p2, k3, k4, k5, k6
        d = d[:2] + d[4:6]
    elif name == "plumb_bob" and len(d) > 5:
        name = "rational_polynomial"
    if name == "none" or not any(d):
        return "plumb_bob", ()
    if name not in _MODELS:
        raise unknown_name("distortion model", model, _MODELS)
    if len(d) not in _MODELS[name].counts:
        raise InputError(
            f"The distortion model {name} takes {' or '.join(map(str, _MODELS[name].counts))} "
            f"coefficients, not {len(d)}. Correct the calibration."
        )
    return name, d


class Lens:
    """A distortion model, valid from the optical axis to the radius at which it folds back."""

    def __init__(self, name: str, coefficients: Coefficients) -> None:
        model = _MODELS[name]
        self._formula, self._coefficients = model.distort, coefficients
        radial = tuple(0.0 if i in model.asymmetric else c for i, c in enumerate(coefficients))
        with np.errstate(all="ignore"):
            radii = model.distort(np.tan(_ANGLES), np.zeros_like(_ANGLES), radial)[0]
        padded = np.pad(np.nan_to_num(radii), _SPIKE_WIDTH // 2, "edge")
        radii = np.median(np.lib.stride_tricks.sliding_window_view(padded, _SPIKE_WIDTH), axis=1)
        highest = np.maximum.accumulate(radii)
        folded = np.flatnonzero(radii < highest - _FOLD_DEPTH)
        last = max(int(radii[: folded[0] if len(folded) else None].argmax()), 1)
        self._angles, self._radii = _ANGLES[: last + 1], highest[: last + 1]
        self._widest = float(np.tan(self._angles[-1]))

    def distort(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the distorted normalised coordinates; NaN beyond the model's range."""
        outside = np.where(x * x + y * y <= self._widest**2, 0, np.nan)
        with np.errstate(all="ignore"):
            return self._formula(x + outside, y + outside, self._coefficients)

    def undistort(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the undistorted normalised coordinates, which are always finite.

        Beyond the model's range, the magnification at its edge is used.
        """
        # The table inverts the radial part, and fixed-point iteration removes the remaining error.
        aim_x, aim_y, unsettled = x.copy(), y.copy(), np.arange(len(x))
        with np.errstate(all="ignore"):
            for _ in range(_MOST_STEPS):
                u, v, excess = self._radial_inverse(aim_x[unsettled], aim_y[unsettled])
                u, v = self._formula(u, v, self._coefficients)
                miss_x, miss_y = x[unsettled] - u * excess, y[unsettled] - v * excess
                aim_x[unsettled] += np.nan_to_num(miss_x).clip(-1, 1)
                aim_y[unsettled] += np.nan_to_num(miss_y).clip(-1, 1)
                unsettled = unsettled[np.abs(miss_x) + np.abs(miss_y) > _PRECISION]
                if not len(unsettled):
                    break
            u, v, excess = self._radial_inverse(aim_x, aim_y)
        return u * excess, v * excess

    def _radial_inverse(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the nearest point in the model's range, and the factor by which it falls short."""
        radius = _radius(x, y)
        gain = np.tan(np.interp(radius, self._radii, self._angles)) / radius
        return x * gain, y * gain, np.maximum(radius / self._radii[-1], 1)


lens_of = functools.lru_cache(maxsize=16)(Lens)


def _radius(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the distance from the optical axis, kept above zero so that it can be a divisor."""
    return np.maximum(np.sqrt(x * x + y * y), 1e-12)
