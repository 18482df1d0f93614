"""Applies the depth and size limits, and warns if they leave out most of a scene."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sal_ros.config import Config

logger = logging.getLogger(__name__)

SPREADS_PER_SIZE = 12**0.5  # A bar's length is this many standard deviations.
NO_LIMITS = {"min_depth": 0.0, "max_depth": 100.0, "min_size": 0.0, "max_size": 100.0}
SURVEY_EVERY = 30  # frames; a survey is costly, because it ranks the proposals once more
# These shares of the scene are far apart, so that a warning does not flicker.
WARN_SHARE, CLEAR_SHARE = 0.5, 0.25
FITTING_SHARE = 0.9  # the share of the scene that a suggested limit keeps
FURNITURE_FACTOR = 2  # times `max_size`; a sofa that fills the view is no sign of a wrong setting
# A scene has a foreground if this weight (a tenth of the image, or an object) lies well within
# `max_depth`. With a wrong unit, even the nearest things lie close to the limit or beyond it.
FOREGROUND_WEIGHT = 0.1
FOREGROUND_DEPTH = 0.6  # the share of `max_depth` that counts as well within it
HEADROOM = 1.1  # the factor by which a suggested limit is widened
LEAST_EVIDENCE = 0.3  # the sum of the objects' scores, below which their sizes tell nothing


def within_limits(shapes: np.ndarray, config: Config) -> np.ndarray:
    """Return which `SHAPE` records are within the limits. A record without depth always is."""
    depth, size = shapes["z"], SPREADS_PER_SIZE * shapes["length"]
    in_range = (config.min_depth <= depth) & (depth <= config.max_depth)
    in_size = (config.min_size <= size) & (size <= config.max_size)
    return (depth == 0) | (in_range & in_size)


class Sample(NamedTuple):
    """A weighted sample of a scene's depths or sizes."""

    metres: np.ndarray
    weights: np.ndarray

    def share(self, is_upper: bool, limit: float) -> float:
        """Return the share of the weight that lies beyond an upper or a lower limit."""
        beyond = self.metres > limit if is_upper else self.metres < limit
        return float(self.weights[beyond].sum() / max(self.weights.sum(), 1e-9))

    def quantile(self, share: float) -> float:
        """Return the value in metres below which `share` of the weight lies."""
        order = np.argsort(self.metres)
        passed = self.weights[order].cumsum()
        return float(self.metres[order][np.searchsorted(passed, share * passed[-1])])


def survey(objects: np.ndarray, scores: np.ndarray, patches: np.ndarray) -> dict[str, Sample]:
    """Return a scene's "depth" and "size" samples, from the objects found without limits.

    An object is weighted by its score. The patches together count as one certain object, so that
    they decide when everything is too far away for any object to be detected.
    """
    scores, objects = scores[objects["z"] > 0], objects[objects["z"] > 0]
    patches = patches[patches["z"] > 0]
    # The models score oversized things low and their small parts high; the area makes up for it.
    by_area = scores * np.sqrt(objects["area"])
    return {
        "depth": Sample(
            np.append(objects["z"], patches["z"]),
            np.append(scores, patches["area"] / patches["area"].sum()),
        ),
        "size": Sample(
            SPREADS_PER_SIZE * objects["length"], by_area * (scores.sum() > LEAST_EVIDENCE)
        ),
    }


class LimitWarnings:
    """Surveys a frame now and then, and warns of limits that remove most of the scene."""

    def __init__(self) -> None:
        self._frames = 0
        self._limits: dict[str, float] = {}
        self._shares: dict[str, float] = {}  # by the setting's name, smoothed over surveys
        self._texts: dict[str, str] = {}

    @property
    def texts(self) -> tuple[str, ...]:
        """The warnings that currently apply."""
        return tuple(self._texts.values())

    def update(self, config: Config, take_survey: Callable[[], dict[str, Sample]]) -> None:
        """Count one frame with depth, and update the warnings with `take_survey` if it is due."""
        limits = {name: getattr(config, name) for name in NO_LIMITS}
        for name, limit in limits.items():
            if limit != self._limits.get(name):
                self._frames = 0
                self._shares.pop(name, None)
                self._texts.pop(name, None)
        self._limits = limits
        if self._frames % SURVEY_EVERY == 0:
            samples = take_survey()
            for name, limit in limits.items():
                self._update_warning(name, limit, samples[name.partition("_")[2]])
        self._frames += 1

    def _update_warning(self, name: str, limit: float, sample: Sample) -> None:
        if not sample.weights.any():
            return
        factor = FURNITURE_FACTOR if name == "max_size" else 1
        now = sample.share(name.startswith("max"), factor * limit)
        if name == "max_depth" and _has_foreground(sample, limit):
            now = 0.0  # To leave out the background is what the limit is for.
        share = self._shares[name] = (self._shares.get(name, now) + now) / 2
        if share < CLEAR_SHARE:
            self._texts.pop(name, None)
        elif min(share, now) > WARN_SHARE and name not in self._texts:
            self._texts[name] = _warning(name, limit, sample)
            logger.warning(self._texts[name])


def _has_foreground(depths: Sample, max_depth: float) -> bool:
    is_near = depths.metres < FOREGROUND_DEPTH * max_depth
    return bool(depths.weights[is_near].sum() > FOREGROUND_WEIGHT)


def _warning(name: str, limit: float, sample: Sample) -> str:
    if name.startswith("max"):
        fitting = min(HEADROOM * sample.quantile(FITTING_SHARE), NO_LIMITS[name])
    else:
        fitting = sample.quantile(1 - FITTING_SHARE) / HEADROOM
    typical = f"{sample.quantile(0.5):.2g} m {'away' if name.endswith('depth') else 'long'}"
    return (
        f"{name} ({limit:g} m) leaves out most of the scene, where things are about {typical}. "
        f"Set {name} to {float(f'{fitting:.2g}'):g}, or if they are not, correct depth_scale."
    )
