"""Aligns two RGB-D images by point-to-plane ICP, with projective association and lightness."""

from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.keyframe import NORMAL_STRIDE
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.depth_noise import depth_noise
from sal_ros.geometry.grid import Grid
from sal_ros.localization.algebra import Vector, apply_twist, gram, rotated, solve
from sal_ros.runtime.kernel import Number, kernel, leaf_kernel

STRIDE = NORMAL_STRIDE  # cells between the points of a surface
GATES = (0.1, 0.06, 0.04, 0.025, 0.015, 0.015)  # metres off the plane, for each iteration
MIN_COSINE = 0.7
# Walls and tables leave some motions unconstrained. Damping keeps the initial guess along those.
DAMPING = 3.0
# An alignment is unconstrained above this degeneracy and below this detail.
UNCONSTRAINED_DEGENERACY, UNCONSTRAINED_DETAIL = 0.6, 0.4
SLOPE_NOISE = 1.0  # squared Lab levels per point that vignetting and noise add to the gradients
# The share of the normals' energy in their weakest direction that gives zero degeneracy.
AMPLE_SPREAD = 0.06
MIN_OVERLAP = 0.15
MIN_AGREEMENT = 0.5
MIN_CORRELATION = 0.5
CHANGE_PENALTY = 0.4  # raises the least agreement and correlation, times the changed share
MOST_LOST_DETAIL = 0.62
DARK = 12.0  # Lab levels; the lightness of an image that is darker on average is not used
# A point has changed if its depth differs by these metres plus this share of the depth.
CHANGE_GAP, CHANGE_SHARE = 0.08, 0.06
FARTHEST_WEIGHT = 3.0  # metres; a farther point adds no more than this to `Alignment.extent`
# Lightness steers only where depth leaves the motion free, so it counts for little.
SHADE_WEIGHT = 0.0005  # metres per Lab level
SHADE_SCALE = 8.0  # Lab levels of difference, from which a shadow or a highlight is likelier
SHADE_NOISE = 25.0  # squared Lab levels; images with less variance than this always correlate


Fit = tuple[float, float, float, float, float, float, float]  # an `Alignment` without its motion


class Surface(NamedTuple):
    """A subsampled RGB-D image for ICP, in its camera's frame."""

    points: np.ndarray  # hxwx3, in metres
    normals: np.ndarray  # hxwx3; zero where there is no usable point
    shades: np.ndarray  # hxw lightness
    slopes: np.ndarray  # hxwx2 gradients of the lightness along x and y
    intrinsics: tuple[float, float, float, float]  # fx, fy, cx, cy at this resolution
    noise: np.float32  # the sensor's noise, in metres at a depth of one metre
    # 1 if the geometry leaves a translation unconstrained, as a floor and a wall do; 0 if none.
    degeneracy: float

    @classmethod
    def of_grid(cls, grid: Grid, grey: np.ndarray, camera: Camera) -> "Surface":
        """Subsample a grid and its lightness image. `camera` has the grid's intrinsics."""
        return cls.of(*_thinned(grid), grey, camera, grid.noise)

    @classmethod
    def of(
        cls,
        points: np.ndarray,
        normals: np.ndarray,
        grey: np.ndarray,
        camera: Camera,
        noise: np.float32,
    ) -> "Surface":
        """Build a surface from subsampled points and normals, and the grid's lightness image."""
        shades = cv2.blur(grey, (STRIDE, STRIDE))[::STRIDE, ::STRIDE].copy()
        spreads = np.linalg.eigvalsh(normals.reshape(-1, 3).T @ normals.reshape(-1, 3))
        degeneracy = max(1 - float(spreads[0] / (spreads.sum() + 1e-9)) / AMPLE_SPREAD, 0.0)
        fx, fy, cx, cy = (each / STRIDE for each in (camera.fx, camera.fy, camera.cx, camera.cy))
        slopes = cv2.merge(cv2.spatialGradient(shades)) / np.float32(8)
        return cls(points, normals, shades, slopes, (fx, fy, cx, cy), noise, degeneracy)

    def without(self, dynamic_pixels: "DynamicPixels") -> "Surface":
        """Return the surface with its dynamic pixels unusable for ICP and moved to the background.

        The space that they occupy stays known as free, so they are found again in later frames.
        """
        depths = self.points[..., 2:]
        stretch = 1 + (dynamic_pixels.gaps * dynamic_pixels.mask)[..., None] / np.maximum(
            depths, 1e-3
        )
        normals = self.normals * ~dynamic_pixels.mask[..., None]
        return self._replace(points=self.points * stretch, normals=normals)


class DynamicPixels(NamedTuple):
    """The points of one surface that lie where another had free space."""

    mask: np.ndarray  # dilated, so that it includes a margin
    gaps: np.ndarray  # metres from each point to the other surface behind it; 0 for the rest


class Alignment(NamedTuple):
    """A motion between two surfaces, with measures of how well they fit under it."""

    motion: np.ndarray  # 4x4, from the moving surface's frame to the fixed one's
    overlap: float  # the share of the moving points that land on the fixed image
    changed: float  # the share of the landed points that are far off the fixed surface
    agreement: float  # the share of the unchanged points that lie on the fixed surface
    correlation: float  # the correlation of lightness; by depth alone, any table fits any other
    extent: float  # the sum of the agreeing points' depths, so that the room outweighs a passer-by
    detail: float  # the correlation of the lightness gradients; 0 if there are none
    most_detail: float  # the value of `detail` if the gradients matched perfectly
    degeneracy: float  # the degeneracy of the fixed surface

    @property
    def is_unconstrained(self) -> bool:
        """True if neither geometry nor texture constrains the motion, as on a bare floor."""
        return self.degeneracy > UNCONSTRAINED_DEGENERACY and self.detail < UNCONSTRAINED_DETAIL

    @property
    def is_valid(self) -> bool:
        """True if the surfaces fit well enough. The more has changed, the better the rest must.

        Matching gradients can make up for a poor correlation, because a shadow leaves them intact.
        """
        penalty = CHANGE_PENALTY * self.changed
        return (
            self.overlap * (1 - self.changed) > MIN_OVERLAP
            and self.agreement > MIN_AGREEMENT + penalty
            and max(self.correlation, self.detail) > MIN_CORRELATION + penalty
            and self.most_detail - self.detail < MOST_LOST_DETAIL
        )

    @property
    def score(self) -> float:
        """A measure of fit for comparing motions between the same two images. Higher is better."""
        return self.extent * max(self.correlation + self.detail, 0)


def align(moving: Surface, fixed: Surface, guess: np.ndarray) -> Alignment:
    """Refine a 4x4 guess of the motion from `moving` to `fixed` by ICP."""
    motion, fit = _iterate(moving, fixed, np.ascontiguousarray(guess))
    return Alignment(motion, *fit, fixed.degeneracy)


def evaluate_motion(moving: Surface, fixed: Surface, motion: np.ndarray) -> Alignment:
    """Measure how well two surfaces fit under a 4x4 motion, without refining it."""
    _, fit, _ = _normal_equations(moving, fixed, np.ascontiguousarray(motion), GATES[-1], 1, 0.0)
    return Alignment(motion, *fit, fixed.degeneracy)


def find_dynamic_pixels(moving: Surface, fixed: Surface, motion: np.ndarray) -> DynamicPixels:
    """Find the points of `moving` that a 4x4 motion puts into free space in front of `fixed`."""
    gaps = _free_gaps(moving, fixed, np.ascontiguousarray(motion))
    # The erosion removes outlines, which are off by a point or so. The dilation adds a margin.
    core = cv2.erode((gaps > 0).view(np.uint8), np.ones((3, 3)))
    return DynamicPixels(cv2.dilate(core, np.ones((5, 5))) > 0, gaps)


@kernel
def _thinned(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and normals of every `STRIDE`-th cell. Unusable cells get no normal."""
    height, width = grid.measured[::STRIDE, ::STRIDE].shape
    points, normals = np.empty((2, height, width, 3), np.float32)
    for y in range(height):
        for x in range(width):
            v, u = y * STRIDE, x * STRIDE
            is_usable = grid.measured[v, u] and not grid.ignored[v, u]
            for axis in range(3):
                points[y, x, axis] = grid.points[v, u, axis]
                normals[y, x, axis] = grid.normals[v, u, axis] * is_usable
    return points, normals


@kernel
def _iterate(moving: Surface, fixed: Surface, motion: np.ndarray) -> tuple[np.ndarray, Fit]:
    """Run one damped ICP step for each of `GATES`, and return the 4x4 motion and its fit."""
    moved, fit, gain = np.zeros(6), (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0), 0.0
    for number, gate in enumerate(GATES):
        skip = 2 if number < len(GATES) - 2 else 1
        system, fit, gain = _normal_equations(moving, fixed, motion, gate, skip, gain)
        for axis in range(6):
            system[axis, axis] += DAMPING
            system[axis, 6] -= DAMPING * moved[axis]
        twist = solve(system[:6])
        motion = apply_twist(motion, twist)
        for axis in range(6):
            moved[axis] += twist[axis]
    return motion, fit


@kernel
def _normal_equations(
    moving: Surface, fixed: Surface, motion: np.ndarray, gate: float, skip: int, gain: float
) -> tuple[np.ndarray, Fit, float]:
    """Return the 7x7 normal equations over every `skip`-th point, the fit, and a new gain.

    The seven columns are rotation, translation and residual. The gain is the factor from the moving
    lightness to the fixed one, or 0 if it is unknown.
    """
    rows = np.empty((7, 2 * moving.shades.size))
    total = landed = unchanged = agreeing = count = 0
    a = b = aa = ab = bb = extent = 0.0  # sums of the two lightnesses and their products
    ours = shared = theirs = 0.0  # sums of the squares and products of the two gradients
    for y in range(0, len(moving.shades), skip):
        for x in range(0, moving.shades.shape[1], skip):
            if moving.normals[y, x, 2] == 0:
                continue
            total += 1
            px, py, pz = point = _moved(motion, _vector(moving.points, y, x))
            has_landed, v, u = _landing(point, fixed.intrinsics, fixed.normals)
            if not has_landed:
                continue
            landed += 1
            (qx, qy, qz), (nx, ny, nz) = _vector(fixed.points, v, u), _vector(fixed.normals, v, u)
            if abs(qz - pz) > gate + CHANGE_GAP + CHANGE_SHARE * pz:
                continue
            unchanged += 1
            here, there = np.float64(moving.shades[y, x]), np.float64(fixed.shades[v, u])
            a, b = a + here, b + there
            aa, ab, bb = aa + here * here, ab + here * there, bb + there * there
            for axis in range(2):
                first, second = moving.slopes[y, x, axis], fixed.slopes[v, u, axis]
                ours, shared, theirs = ours + first**2, shared + first * second, theirs + second**2
            mx, my, mz = rotated(motion, _vector(moving.normals, y, x))
            residual = nx * (qx - px) + ny * (qy - py) + nz * (qz - pz)
            noise = depth_noise(pz, moving.noise)
            weight = skip / np.sqrt((1 + noise / 0.005) * (1 + (3 * residual / gate) ** 2))
            is_aligned = nx * mx + ny * my + nz * mz >= MIN_COSINE
            if not (is_aligned and abs(residual) <= gate + 2 * noise):
                continue
            agreeing, extent = agreeing + 1, extent + min(pz, FARTHEST_WEIGHT)
            count = _add_row(rows, count, point, (nx, ny, nz), residual, weight)
            if gain and fixed.degeneracy and (x + y) % 2 == 0:
                slope, expected = _shade_near(point, fixed, v, u)
                error = gain * here - expected
                weight = (
                    skip * SHADE_WEIGHT * fixed.degeneracy / np.sqrt(1 + (error / SHADE_SCALE) ** 2)
                )
                count = _add_row(rows, count, point, slope, error, weight)
    n = max(unchanged, 1)
    scale = np.sqrt((ours + n * SLOPE_NOISE) * (theirs + n * SLOPE_NOISE))
    detail, most_detail = shared / scale, np.sqrt(ours * theirs) / scale
    spreads = (aa / n - (a / n) ** 2 + SHADE_NOISE) * (bb / n - (b / n) ** 2 + SHADE_NOISE)
    correlation = (ab / n - a * b / n**2 + SHADE_NOISE) / np.sqrt(spreads)
    is_dark = min(a, b) <= DARK * n
    changed = 1 - unchanged / landed if landed else 0.0
    correlation = 1.0 if is_dark else correlation
    fit = landed / max(total, 1), changed, agreeing / n, correlation, extent, detail, most_detail
    return gram(rows, count), fit, 0.0 if is_dark else b / a


@leaf_kernel
def _add_row(
    rows: np.ndarray, count: int, point: Vector, slope: Vector, residual: float, weight: float
) -> int:
    """Write the weighted Jacobian and residual into column `count`, and return `count` + 1.

    `slope` is the gradient of the measured quantity with respect to the point's position.
    """
    (px, py, pz), (nx, ny, nz) = point, slope
    row = py * nz - pz * ny, pz * nx - px * nz, px * ny - py * nx, nx, ny, nz, residual
    for term in range(7):
        rows[term, count] = weight * row[term]
    return count + 1


@leaf_kernel
def _shade_near(point: Vector, surface: Surface, v: Number, u: Number) -> tuple[Vector, float]:
    """Return the 3D gradient and the value of the lightness for a point that lands near (u, v)."""
    (fx, fy, cx, cy), (x, y, z) = surface.intrinsics, point
    across, down = np.float64(surface.slopes[v, u, 0]), np.float64(surface.slopes[v, u, 1])
    shade = surface.shades[v, u] + across * (fx * x / z + cx - u) + down * (fy * y / z + cy - v)
    dx, dy = across * fx / z, down * fy / z
    return (dx, dy, -(dx * x + dy * y) / z), shade


@kernel
def _free_gaps(moving: Surface, fixed: Surface, motion: np.ndarray) -> np.ndarray:
    """Return the `gaps` of `DynamicPixels`: hxw metres by which points lie in front of `fixed`."""
    height, width = moving.shades.shape
    gaps = np.zeros((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            point = _moved(motion, _vector(moving.points, y, x))
            has_landed, v, u = _landing(point, fixed.intrinsics, fixed.points)
            if has_landed and moving.points[y, x, 2] > 0:
                gap = fixed.points[v, u, 2] - point[2]
                gaps[y, x] = gap * (gap > CHANGE_GAP + CHANGE_SHARE * point[2])
    return gaps


@leaf_kernel
def _moved(motion: np.ndarray, point: Vector) -> Vector:
    x, y, z = rotated(motion, point)
    return x + motion[0, 3], y + motion[1, 3], z + motion[2, 3]


@leaf_kernel
def _landing(
    point: Vector, intrinsics: tuple[float, float, float, float], vectors: np.ndarray
) -> tuple[bool, Number, Number]:
    """Project a point. Return whether it hits a nonzero entry of `vectors`, its row and column."""
    (fx, fy, cx, cy), (x, y, z) = intrinsics, point
    column, row = fx * x / z + cx + 0.5, fy * y / z + cy + 0.5
    if not (z > 0 and 0 <= row < vectors.shape[0] and 0 <= column < vectors.shape[1]):
        return False, np.uint32(0), np.uint32(0)
    v, u = np.uint32(row), np.uint32(column)
    return vectors[v, u, 2] != 0, v, u


@leaf_kernel
def _vector(image: np.ndarray, y: Number, x: Number) -> Vector:
    return np.float64(image[y, x, 0]), np.float64(image[y, x, 1]), np.float64(image[y, x, 2])
