"""Dense optical flow on the grid, which warps masks from one frame to a later one."""

import functools
import threading
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from sal_ros.geometry.features import Features
from sal_ros.runtime.kernel import kernel

SHORTEST_SIDE = 32  # pixels that the flow's pyramid needs
PATCH_STRIDE = 6  # pixels between the patches that are searched for
OUTSIDE = 1e4  # cells: the offset of what has come in from beyond the image's rim
MOST_DIFFERENCE = 30  # grey levels of change, beyond which the flow does not explain a cell
MOST_COLOR_DIFFERENCE = 45  # levels of change in any channel, beyond which a cell's colour differs
FAR_SHIFT = 8  # pixels of a `FlowImage`, from which the search needs a first guess
SLOW_OFFSET = 2  # pixels along an axis, on average; a search that fails for a far shift gives more
MOST_NEW = 0.5  # share of unexplained cells, from which the flow has failed
LARGE_STEP = 0.15  # share of unexplained cells, from which features give a better first guess
FEWEST_INLIERS, PARALLAX = 12, 6.0  # of such a guess, and the pixels by which they may miss it
BACKGROUND_ROUNDS = 4  # rounds of reweighting in the fit of the background's affine motion


@dataclass(frozen=True, eq=False)
class FlowImage:
    """The reduced images of a frame on which optical flow is measured."""

    grey: np.ndarray  # at about half the grid's size
    color: np.ndarray  # RGB uint8, at the grid's size
    ignored: np.ndarray | None = None  # the cells in which no features are sought

    @property
    def shape(self) -> tuple[int, ...]:
        """The height and width of the grid."""
        return self.color.shape[:2]

    @functools.cached_property
    def features(self) -> Features:
        """The features of the colour image, which are found on first use."""
        return Features.of(self.color, self.ignored)

    @classmethod
    def of(cls, color: np.ndarray, ignored: np.ndarray | None = None) -> "FlowImage":
        """Make a flow image from the grid's RGB image."""
        size = [max(side // 2, SHORTEST_SIDE) for side in color.shape[1::-1]]
        grey = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
        return cls(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), color, ignored)


class Flow:
    """Backward optical flow: the offset from each place in `later` to its source in `earlier`."""

    def __init__(
        self, earlier: FlowImage, later: FlowImage, offsets: np.ndarray | None = None
    ) -> None:
        self.earlier, self.later, self.is_still = earlier, later, False
        self._offsets = _measure(earlier.grey, later.grey) if offsets is None else offsets

    @classmethod
    def rough(cls, earlier: FlowImage, later: FlowImage) -> "Flow":
        """Measure a coarser flow in a fifth of the time, for masks that are only passed on."""
        return cls(earlier, later, _measure(earlier.grey, later.grey, scale=1, rounds=4))

    @classmethod
    def thorough(cls, earlier: FlowImage, later: FlowImage) -> "Flow":
        """Measure the flow and, if the step is too large for that, start again from features."""
        plain = cls(earlier, later)
        if plain.new_share < LARGE_STEP or (guess := _homography(earlier, later)) is None:
            return plain
        return cls(earlier, later, _measure(earlier.grey, later.grey, guess))

    @classmethod
    def still(cls, earlier: FlowImage, later: FlowImage) -> "Flow":
        """Make a flow of zero, for two frames that show the same."""
        flow = cls(earlier, later, np.zeros((*later.grey.shape, 2), np.float32))
        flow.is_still = True
        return flow

    def then(self, step: "Flow") -> "Flow":
        """Return this flow followed by `step`, which begins at the frame where this one ends."""
        onwards = cv2.remap(
            self._offsets, step._sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        onwards += step._offsets
        onwards[~step._is_inside] = OUTSIDE
        return Flow(self.earlier, step.later, onwards)

    def warp(self, image: np.ndarray, fill: float = 0, step: int = 1) -> np.ndarray:
        """Warp an image on the earlier frame's grid to the later frame; `fill` what is new.

        The result has one in `step` of the grid's rows and columns.
        """
        if self.is_still:
            return image[::step, ::step].copy()
        height, width = self.later.shape
        sources = _source_cells(self._offsets, height, width, step)
        return cv2.remap(image, sources, None, cv2.INTER_NEAREST, borderValue=(fill,))

    def sources_of(self, cells: np.ndarray) -> np.ndarray:
        """Return where Nx2 integer cells (x, y) of the later frame lay in the earlier one."""
        return _sources_of(self._offsets, np.array(cells, np.int64, order="C"), *self.later.shape)

    @functools.cached_property
    def is_explained(self) -> np.ndarray:
        """A mask of the cells that were in the earlier frame, and look as they did there."""
        return cv2.resize(self._is_explained.view(np.uint8), self.later.shape[::-1]).view(bool)

    @functools.cached_property
    def _is_explained(self) -> np.ndarray:
        before = cv2.remap(self.earlier.grey, self._sources, None, cv2.INTER_LINEAR)
        change = cv2.subtract(self.later.grey, before, dtype=cv2.CV_32F)
        inside = self._is_inside
        exposure = cv2.mean(change, inside.view(np.uint8))[0]
        is_alike = cv2.blur(np.abs(change - np.float32(exposure)), (5, 5)) < MOST_DIFFERENCE
        return is_alike & inside

    @functools.cached_property
    def keeps_color(self) -> np.ndarray:
        """A mask of the cells whose colour is unchanged after warping.

        This is finer than `is_explained`, and finds where a mask has run onto its background.
        """
        before, now = (
            cv2.blur(x, (3, 3)) for x in (self.warp(self.earlier.color), self.later.color)
        )
        is_alike = cv2.inRange(cv2.absdiff(before, now), (0,) * 3, (MOST_COLOR_DIFFERENCE,) * 3)
        return cv2.morphologyEx(is_alike, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)) > 0

    @functools.cached_property
    def new_share(self) -> float:
        """The share of the cells that the flow does not explain."""
        return 1 - np.count_nonzero(self._is_explained) / self._is_explained.size

    @property
    def is_sound(self) -> bool:
        """True unless the flow has failed, as after a cut or a turn too fast to follow."""
        return self.new_share < MOST_NEW

    @functools.cached_property
    def own_motion(self) -> np.ndarray:
        """The flow that no affine motion explains, in cells, at the size of `FlowImage.grey`.

        That is parallax, and whatever moves by itself.
        """
        height, width = self._offsets.shape[:2]
        places = _lattice(height, width) / np.float32(width) - np.float32(0.5)
        terms = np.dstack([places, np.ones((height, width), np.float32)])
        few = np.s_[2::5, 2::5]
        some, offsets = terms[few].reshape(-1, 3), self._offsets[few].reshape(-1, 2)
        weights = is_inside = self._is_inside[few].reshape(-1, 1).astype(np.float32)
        for _ in range(BACKGROUND_ROUNDS):  # Reweighting lets the majority decide.
            affine = np.linalg.lstsq(some * weights, offsets * weights, rcond=None)[0]
            errors = np.linalg.norm(some @ affine - offsets, axis=1, keepdims=True)
            weights = is_inside / (0.3 + errors)
        left = self._offsets - cv2.transform(terms, affine.T)
        return left * (self._is_inside[..., None] * self._scale)

    @property
    def _scale(self) -> np.ndarray:
        return np.divide(self.later.shape, self.later.grey.shape, dtype=np.float32)[::-1]

    @functools.cached_property
    def _sources(self) -> np.ndarray:
        return _lattice(*self._offsets.shape[:2]) + self._offsets

    @functools.cached_property
    def _is_inside(self) -> np.ndarray:
        height, width = self._offsets.shape[:2]
        return cv2.inRange(self._sources, (-0.5, -0.5), (width - 0.5, height - 0.5)) > 0


@kernel
def _source_cells(offsets: np.ndarray, height: int, width: int, step: int) -> np.ndarray:
    """Return the cell (x, y) that each `step`-th cell of a grid came from, as a map for OpenCV."""
    rows, columns, _ = offsets.shape
    ys, xs = np.arange(0, height, step), np.arange(0, width, step).astype(np.int16)
    nearest = (xs.astype(np.int64) * columns // width).astype(np.uint32)
    sources, shifts = np.empty((len(ys), len(xs), 2), np.int16), np.empty((columns, 2), np.int16)
    for index, y in enumerate(ys):
        row = y * rows // height
        if row != (y - step) * rows // height:
            for column in range(columns):
                for axis, zoom in enumerate((width / columns, height / rows)):
                    shift = np.rint(offsets[row, column, axis] * zoom)
                    shifts[column, axis] = min(max(shift, -OUTSIDE), OUTSIDE)
        for x in range(len(xs)):
            sources[index, x, 0] = xs[x] + shifts[nearest[x], 0]
            sources[index, x, 1] = y + shifts[nearest[x], 1]
    return sources


@kernel
def _sources_of(offsets: np.ndarray, cells: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return the exact sources of Nx2 cells (x, y) of a grid, by bilinear interpolation."""
    rows, columns, _ = offsets.shape
    sources, zooms = np.empty(cells.shape, np.float32), (width / columns, height / rows)
    for index in range(len(cells)):
        x = min(max((cells[index, 0] + 0.5) / zooms[0] - 0.5, 0), columns - 1.001)
        y = min(max((cells[index, 1] + 0.5) / zooms[1] - 0.5, 0), rows - 1.001)
        u, v, right, down = int(x), int(y), x % 1, y % 1
        for axis in range(2):
            above = (1 - right) * offsets[v, u, axis] + right * offsets[v, u + 1, axis]
            below = (1 - right) * offsets[v + 1, u, axis] + right * offsets[v + 1, u + 1, axis]
            offset = (1 - down) * above + down * below
            sources[index, axis] = cells[index, axis] + zooms[axis] * offset
    return sources


def _measure(
    earlier: np.ndarray,
    later: np.ndarray,
    guess: np.ndarray | None = None,
    scale: int = 0,
    rounds: int = 6,
) -> np.ndarray:
    """Return HxWx2 offsets in pixels, by dense inverse search (Kroeger et al. 2016).

    `guess` is a homography from the later image to the earlier; by default their overall shift.
    The search ends at the images' size after `scale` halvings.
    """
    search = _search(threading.get_ident(), later.shape, scale, rounds)
    if guess is None:
        guess, offsets = np.eye(3), search.calc(later, earlier, None)
        is_slow = cv2.norm(offsets, cv2.NORM_L1) < SLOW_OFFSET * offsets.size
        if is_slow or np.abs(shift := overall_shift(later, earlier)).max() < FAR_SHIFT:
            return offsets
        guess[:2, 2] = shift
    backwards, lattice = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, _lattice(*later.shape)
    nearer = cv2.warpPerspective(
        earlier, guess, later.shape[::-1], None, backwards, cv2.BORDER_REPLICATE
    )
    return cv2.perspectiveTransform(lattice + search.calc(later, nearer, None), guess) - lattice


@functools.lru_cache(maxsize=8)
def _search(thread: int, shape: tuple[int, ...], scale: int, rounds: int) -> Any:
    """Return a search that keeps its buffers, and so serves one thread and one size."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(scale)
    search.setPatchStride(PATCH_STRIDE)
    search.setGradientDescentIterations(rounds)
    return search


def _homography(earlier: FlowImage, later: FlowImage) -> np.ndarray | None:
    """Return the homography that most features follow, from one grey image back to the other."""
    ours, theirs = later.features.matches(earlier.features)
    if len(ours) < FEWEST_INLIERS:
        return None
    zoom = np.divide(later.grey.shape, later.shape)[::-1]
    now, before = zoom * later.features.cells[ours], zoom * earlier.features.cells[theirs]
    homography, inliers = cv2.findHomography(now, before, cv2.USAC_FAST, PARALLAX)
    return homography if homography is not None and inliers.sum() >= FEWEST_INLIERS else None


def overall_shift(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the whole image's shift (x, y) in pixels, as a first guess for fast turns."""
    before, after = cv2.pyrDown(cv2.pyrDown(before)), cv2.pyrDown(cv2.pyrDown(after))
    top, left = before.shape[0] // 4, before.shape[1] // 4
    middle = before[top : before.shape[0] - top, left : before.shape[1] - left]
    _, fit, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(after, middle, cv2.TM_CCOEFF_NORMED))
    return np.array([x - left, y - top], np.float32) * 4 * (fit > 0.7)


@functools.lru_cache(maxsize=8)
def _lattice(height: int, width: int) -> np.ndarray:
    return np.dstack([*np.indices((height, width), np.float32)[::-1]])
