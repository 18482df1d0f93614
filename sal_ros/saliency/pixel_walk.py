"""Refines a superpixel map to pixels along the image's edges, by regularised random walks."""

from collections.abc import Sequence

import cv2
import numpy as np
import scipy.sparse
import scipy.sparse.linalg

Hops = Sequence[tuple[int, int]]  # down and to the right; each link is listed from one end

ONE_HOP: Hops = ((0, 1), (1, 0))
TWO_HOPS: Hops = (*ONE_HOP, (0, 2), (2, 0), (1, 1), (1, -1))
FIDELITY = 0.01  # the pull of each pixel towards the superpixel map
SEED_SPACING = 5  # pixels
TOLERANCE = 1e-4  # the residual per pixel at which the solver stops
FALLOFF = 0.5  # the decay of a link's weight per Lab level between its pixels
WEAKEST_LINK = 1e-5  # leaves no pixel cut off


def walk(lab: np.ndarray, prior: np.ndarray, hops: Hops) -> np.ndarray:
    """Return the HxW probability that a walk from each pixel ends on the prior's foreground."""
    on_grid = np.zeros(prior.shape, bool)
    on_grid[::SEED_SPACING, ::SEED_SPACING] = True
    foreground = on_grid & (prior >= (prior.mean() + prior.max()) / 2) & (prior > 0)
    background = on_grid & (prior < prior.mean())
    return solve_walk(pixel_laplacian(lab, hops), prior, foreground, background)


def pixel_laplacian(lab: np.ndarray, hops: Hops) -> scipy.sparse.dia_matrix:
    """Return the Laplacian of the graph that links pixels a hop apart, weighted by similarity."""
    height, width = lab.shape[:2]
    degrees = np.zeros(height * width, np.float32)
    diagonals, offsets = [degrees], [0]
    for down, right in hops:
        here = np.s_[: height - down, max(-right, 0) : width - max(right, 0)]
        there = np.s_[down:, max(right, 0) : width - max(-right, 0)]
        distances = np.sqrt(cv2.transform((lab[here] - lab[there]) ** 2, np.ones((1, 3))))
        weights = np.zeros((height, width), np.float32)
        weights[here] = np.exp(-FALLOFF * distances) + WEAKEST_LINK
        offset = down * width + right
        from_here, from_there = weights.ravel(), np.roll(weights, offset).ravel()
        degrees += from_here + from_there
        diagonals += [-from_here, -from_there]
        offsets += [-offset, offset]
    return scipy.sparse.dia_matrix((diagonals, offsets), shape=(len(degrees),) * 2)


def solve_walk(
    laplacian: scipy.sparse.dia_matrix,
    prior: np.ndarray,
    foreground: np.ndarray,
    background: np.ndarray,
) -> np.ndarray:
    """Solve (L + FIDELITY I) map = FIDELITY prior on the pixels that are not held at 1 or 0."""
    free = (~(foreground | background)).astype(np.float32).ravel()
    held = foreground.astype(np.float32).ravel()
    # Scaling both sides by this gives the system a unit diagonal, and drops the held pixels.
    scale = free / np.sqrt(laplacian.diagonal() + FIDELITY)
    start = held + free * prior.ravel()
    system = scipy.sparse.linalg.LinearOperator(
        laplacian.shape,
        lambda step: scale * (laplacian @ (scale * step) + FIDELITY * scale * step),
        dtype=np.float32,
    )
    enough = TOLERANCE * np.sqrt(prior.size)
    change, _ = scipy.sparse.linalg.cg(system, -scale * (laplacian @ start), atol=enough)
    return (start + scale * change).reshape(prior.shape)
