"""Registers depth to colour where a camera's calibration or timing has failed to."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.preprocessing.registration.depth_warp import NO_WARP, DepthWarp
from sal_ros.preprocessing.registration.edges import REACH, Edges, edge_profiles, find_edges

ZOOMS = 1 + 0.015 * np.arange(-10, 11)
PARALLAXES = 3.5 * np.arange(-2, 3)  # cells at one metre; a Kinect's lenses make about 7
Index = tuple[int, ...]  # indices of the zoom, the parallax, the shift down and the shift right
UNCORRECTED: Index = (len(ZOOMS) // 2, len(PARALLAXES) // 2, REACH, REACH)


class CalibrationRules(NamedTuple):
    """Parameters of the lasting warp, which is estimated by full searches over many frames."""

    first_surveys: int = 8  # Each of this many first frames is surveyed, that is, searched in full.
    survey_every: int = 20  # frames between later surveys, while many frames seem misaligned
    doubts: int = 5  # such frames since the last survey
    settled_every: int = 200  # frames between surveys otherwise
    fewest_surveys: int = 3
    memory: float = 0.97  # the weight that the earlier scores keep at each survey
    # Each step of zoom or parallax must improve the fit by this share, or chance would choose.
    step_cost: float = 0.015
    # Depth that reaches this share of the best fit without a warp is left alone.
    poor_fit: float = 0.65
    stale_fit: float = 0.93  # A warp that falls below this share of the best fit is replaced.


class ShiftRules(NamedTuple):
    """Thresholds for shifting a single frame, in addition to the lasting warp."""

    # A frame is shifted only if it has less than this share of the best fit.
    poor_fit: float = 0.75
    clear_peak: float = 4.4  # standard deviations of the fits that the best one must exceed
    # The share of each profile's peak from which the quick test spares a frame the search.
    good_fit: float = 0.8
    tolerated: int = 1  # cells of misalignment that do no harm


CALIBRATION, SHIFT = CalibrationRules(), ShiftRules()


class DepthRegistrar:
    """Estimates and corrects the misalignment between one camera's depth and colour."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._begin()

    def _begin(self) -> None:
        self._frames: int = 0
        self._doubts: int = 0  # frames that have seemed misaligned since the last survey
        self._stride, self._chosen = 1, UNCORRECTED
        self._scores: np.ndarray | float = 0.0
        self._waiting: list[Edges] = []

    @property
    def calibration(self) -> DepthWarp:
        """The lasting warp, without any single frame's shift."""
        return _correction(self._chosen, self._stride)

    def register(self, frame: Frame) -> Frame:
        """Take the next frame, and return it with its depth registered to its colour."""
        return self.correction(frame).applied_to(frame)

    def correction(self, frame: Frame) -> DepthWarp:
        """Update the estimate with the next frame, and return the warp that this frame needs."""
        if frame.color.shape != self._shape:
            self._shape = frame.color.shape
            self._begin()
        if frame.depth is None:
            return self.calibration
        rules, number = CALIBRATION, self._frames + 1
        every = rules.survey_every if self._doubts >= rules.doubts else rules.settled_every
        is_due = number <= rules.first_surveys or number % every == 0
        if not is_due and self._seems_aligned(frame):
            self._frames = number
        elif edges := find_edges(frame):
            self._stride, self._frames, self._doubts = edges.stride, number, self._doubts + 1
            if is_due:
                self._survey(edges)
            return _correction(self._shifted(edges), self._stride)
        return self.calibration

    def _seems_aligned(self, frame: Frame) -> bool:
        zoom, parallax, down, right = self._chosen
        shift = down - REACH, right - REACH
        profiles = edge_profiles(frame, ZOOMS[zoom], PARALLAXES[parallax], shift)
        profiles -= profiles.mean(axis=1, keepdims=True)
        middles = profiles[:, REACH - SHIFT.tolerated : REACH + SHIFT.tolerated + 1]
        return bool((middles.max(axis=1) > SHIFT.good_fit * profiles.max(axis=1)).all())

    def _survey(self, edges: Edges) -> None:
        self._waiting.append(edges)
        self._doubts = 0
        if self._frames < CALIBRATION.fewest_surveys:
            return  # A single image never gets further, and is spared the search.
        while self._waiting:
            self._scores = CALIBRATION.memory * self._scores + _scores(self._waiting.pop(0))
        scores = np.asarray(self._scores)
        best = tuple(map(int, np.unravel_index(scores.argmax(), scores.shape)))
        if _tolerant_fit(scores, UNCORRECTED) > CALIBRATION.poor_fit * scores[best]:
            self._chosen = UNCORRECTED
        elif scores[self._chosen] < CALIBRATION.stale_fit * scores[best] and _is_inside(*best[2:]):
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
    """Return the best warp for all the frames, however small, or None if no warp stands out."""
    found = list(filter(None, map(find_edges, frames)))
    if not found:
        return None
    scores = sum(_scores(edges) for edges in found if edges.stride == found[0].stride)
    best = tuple(map(int, np.unravel_index(np.argmax(scores), np.shape(scores))))
    shifts = np.asarray(scores)[best[:2]]
    is_clear = shifts.max() > SHIFT.clear_peak * shifts.std() and _is_inside(*best[2:])
    return _correction(best, found[0].stride) if is_clear else None


def _scores(edges: Edges) -> np.ndarray:
    """Return the fit of every warp, with a penalty for large zooms and parallaxes."""
    zooms, parallaxes = (abs(np.arange(len(each)) - len(each) // 2) for each in (ZOOMS, PARALLAXES))
    steps = np.add.outer(zooms, 2 * parallaxes)[..., None, None]
    return edges.fits(ZOOMS, PARALLAXES) * (1 - CALIBRATION.step_cost * steps).astype(np.float32)


def _tolerant_fit(fits: np.ndarray, index: Index) -> float:
    """Return the best fit within the tolerated shift around `index`."""
    *others, down, right = index
    rows, columns = (
        slice(max(at - SHIFT.tolerated, 0), at + SHIFT.tolerated + 1) for at in (down, right)
    )
    return float(fits[tuple(others)][rows, columns].max())


def _is_inside(down: int, right: int) -> bool:
    """Return whether a shift is off the edge of the search range, where a peak is unlikely."""
    return min(down, right) > 0 and max(down, right) < 2 * REACH


def _correction(index: Index, stride: int) -> DepthWarp:
    if index == UNCORRECTED:
        return NO_WARP
    zoom, parallax, down, right = index
    x, y = (float(stride * (at - REACH)) for at in (right, down))
    return DepthWarp(x, y, float(ZOOMS[zoom]), float(stride * PARALLAXES[parallax]))
