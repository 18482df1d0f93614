"""The stage that registers depth to colour, where a camera's calibration or timing has not."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.preprocessing.registration.depth_warp import NO_WARP, DepthWarp
from sal_ros.preprocessing.registration.edges import REACH, Edges, find_edges

ZOOMS = 1 + 0.015 * np.arange(-10, 11)
PARALLAXES = 3.5 * np.arange(-2, 3)  # cells at one metre; a Kinect's lenses make about 7
Index = tuple[int, ...]  # into the fits: of the zoom, the parallax, and the shift down and right
UNCORRECTED: Index = (len(ZOOMS) // 2, len(PARALLAXES) // 2, REACH, REACH)


class CalibrationRules(NamedTuple):
    """For the lasting correction, which is searched over many frames."""

    first_surveys: int = 8  # at every frame
    survey_every: int = 20  # frames, from then on
    fewest_surveys: int = 3
    memory: float = 0.97  # of the fits so far, at each survey
    # Each step of zoom or parallax must improve the fit by this share, or chance would choose.
    step_cost: float = 0.015
    poor_fit: float = 0.65  # of the best fit; a camera that has more is left alone
    stale_fit: float = 0.93  # of the best fit; a correction that has less is replaced


class ShiftRules(NamedTuple):
    """For a single frame's shift, on top of the lasting correction."""

    poor_fit: float = 0.75  # of the best fit
    clear_peak: float = 4.4  # standard deviations of the fits
    tolerated: int = 1  # cells


CALIBRATION, SHIFT = CalibrationRules(), ShiftRules()


class DepthRegistrar:
    """Follows one camera."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._begin()

    @property
    def calibration(self) -> DepthWarp:
        """The lasting correction."""
        return _correction(self._chosen, self._stride)

    def register(self, frame: Frame) -> Frame:
        return self.correction(frame).applied_to(frame)

    def correction(self, frame: Frame) -> DepthWarp:
        """Take in the next frame, and tell what it needs."""
        if frame.color.shape != self._shape:
            self._shape = frame.color.shape
            self._begin()
        if edges := find_edges(frame):
            self._stride = edges.stride
            self._frames += 1
            is_early = self._frames <= CALIBRATION.first_surveys
            if is_early or self._frames % CALIBRATION.survey_every == 0:
                self._survey(edges)
            return _correction(self._shifted(edges), self._stride)
        return self.calibration

    def _begin(self) -> None:
        self._frames, self._stride, self._chosen = 0, 1, UNCORRECTED
        self._merits: np.ndarray | float = 0.0
        self._waiting: list[Edges] = []

    def _survey(self, edges: Edges) -> None:
        self._waiting.append(edges)
        if self._frames < CALIBRATION.fewest_surveys:
            return  # A still never gets further, and is spared the search.
        while self._waiting:
            self._merits = CALIBRATION.memory * self._merits + _merits(self._waiting.pop(0))
        merits = np.asarray(self._merits)
        best = tuple(map(int, np.unravel_index(merits.argmax(), merits.shape)))
        if _tolerant_fit(merits, UNCORRECTED) > CALIBRATION.poor_fit * merits[best]:
            self._chosen = UNCORRECTED
        elif merits[self._chosen] < CALIBRATION.stale_fit * merits[best] and _is_inside(*best[2:]):
            self._chosen = best

    def _shifted(self, edges: Edges) -> Index:
        zoom, parallax, *shift = self._chosen
        fits = edges.fits(ZOOMS[zoom : zoom + 1], PARALLAXES[parallax : parallax + 1])[0, 0]
        down, right = map(int, np.unravel_index(fits.argmax(), fits.shape))
        is_clear = fits.max() > SHIFT.clear_peak * fits.std() and _is_inside(down, right)
        if is_clear and _tolerant_fit(fits, tuple(shift)) < SHIFT.poor_fit * fits.max():
            return zoom, parallax, down, right
        return self._chosen


def needed_warp(frames: Iterable[Frame]) -> DepthWarp | None:
    """The best for the frames together, however small; None if their edges do not tell."""
    found = list(filter(None, map(find_edges, frames)))
    if not found:
        return None
    merits = sum(_merits(edges) for edges in found if edges.stride == found[0].stride)
    best = tuple(map(int, np.unravel_index(np.argmax(merits), np.shape(merits))))
    shifts = np.asarray(merits)[best[:2]]
    is_clear = shifts.max() > SHIFT.clear_peak * shifts.std() and _is_inside(*best[2:])
    return _correction(best, found[0].stride) if is_clear else None


def _merits(edges: Edges) -> np.ndarray:
    """The fit of every correction, less for those that go far."""
    zooms, parallaxes = (abs(np.arange(len(each)) - len(each) // 2) for each in (ZOOMS, PARALLAXES))
    steps = np.add.outer(zooms, 2 * parallaxes)[..., None, None]
    return edges.fits(ZOOMS, PARALLAXES) * (1 - CALIBRATION.step_cost * steps).astype(np.float32)


def _tolerant_fit(fits: np.ndarray, index: Index) -> float:
    """The best within the shift that does no harm."""
    *others, down, right = index
    rows, columns = (
        slice(max(at - SHIFT.tolerated, 0), at + SHIFT.tolerated + 1) for at in (down, right)
    )
    return float(fits[tuple(others)][rows, columns].max())


def _is_inside(down: int, right: int) -> bool:
    """A best shift at the rim of the search is most likely no peak."""
    return min(down, right) > 0 and max(down, right) < 2 * REACH


def _correction(index: Index, stride: int) -> DepthWarp:
    if index == UNCORRECTED:
        return NO_WARP
    zoom, parallax, down, right = index
    x, y = (float(stride * (at - REACH)) for at in (right, down))
    return DepthWarp(x, y, float(ZOOMS[zoom]), float(stride * PARALLAXES[parallax]))
