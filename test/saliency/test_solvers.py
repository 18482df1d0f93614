"""The shared parts, each against an independent reference."""

import numpy as np
import pytest
import scipy.ndimage
import scipy.optimize
import skimage.data
import skimage.measure
import skimage.segmentation

from sal_ros.saliency.elm import RIDGE, classify
from sal_ros.saliency.feature_sign import graph_sparse_codes
from sal_ros.saliency.multilevel import accurate_background
from sal_ros.saliency.photo import to_lab
from sal_ros.saliency.pixel_walk import (
    FALLOFF,
    FIDELITY,
    ONE_HOP,
    TWO_HOPS,
    WEAKEST_LINK,
    pixel_laplacian,
    solve_walk,
)
from sal_ros.saliency.random_walk import odd_side
from sal_ros.saliency.ranking import ALPHA, laplacian, relevance, ring_graph
from sal_ros.saliency.sparse import clean_border
from sal_ros.saliency.spectral import alike_on_border, leading_eigenvector
from sal_ros.saliency.superpixels import Superpixels
from sal_ros.saliency.texture import NOISE, PATTERNS, local_binary_patterns

PHOTO = skimage.data.coffee()[::2, ::2].copy()


@pytest.fixture(scope="module")
def superpixels():
    return Superpixels(to_lab(PHOTO))


def generic_codes(samples, atoms, weights, sparsity):
    """L-BFGS-B, on the codes split into their positive and negative parts."""

    def cost(parts):
        codes = np.subtract(*parts.reshape(2, len(samples), -1))
        residual, rough = codes @ atoms - samples, laplacian(weights) @ codes
        gradient = (residual @ atoms.T + rough).ravel()
        value = np.sum(residual**2) / 2 + np.sum(codes * rough) / 2 + sparsity * parts.sum()
        return value, np.r_[gradient, -gradient] + sparsity

    start = np.zeros(2 * len(samples) * len(atoms))
    best = scipy.optimize.minimize(cost, start, jac=True, bounds=[(0, None)] * len(start), tol=0)
    return np.subtract(*best.x.reshape(2, len(samples), -1))


@pytest.mark.parametrize("atom_count", [4, 20])
@pytest.mark.parametrize(("smoothness", "sweeps"), [(0, 1), (0.3, 3000)])
def test_feature_sign_search_agrees_with_a_generic_solver(atom_count, smoothness, sweeps):
    random = np.random.default_rng(1)
    samples, atoms = random.normal(size=(6, 8)), random.normal(size=(atom_count, 8))
    weights = smoothness * (np.eye(6, k=1) + np.eye(6, k=-1))
    codes = graph_sparse_codes(samples, atoms, weights, 0.5, sweeps)
    assert codes == pytest.approx(generic_codes(samples, atoms, weights, 0.5), abs=1e-4)
    assert 0 < np.count_nonzero(codes) < codes.size


def test_feature_sign_search_bears_equal_atoms():
    codes = graph_sparse_codes(np.array([[1.0, 0]]), np.eye(2)[[0, 0, 1]], np.zeros((1, 1)), 0.1, 1)
    assert (codes[0, :2].sum(), codes[0, 2]) == pytest.approx((0.9, 0))


def test_ranking_is_the_closed_form_and_the_limit_of_spreading(superpixels):
    weights, queries = ring_graph(superpixels), superpixels.sides[:, 0]
    degrees = weights.sum(axis=1)
    closed_form = np.linalg.solve(np.diag(degrees) - ALPHA * weights, queries)
    spread = np.zeros(len(queries))
    for _ in range(2000):
        spread = (ALPHA * weights @ spread + queries) / degrees
    ranks = relevance(weights) @ queries
    assert ranks[~queries] == pytest.approx(closed_form[~queries])
    assert ranks[~queries] == pytest.approx(spread[~queries])
    assert (ranks[queries] < closed_form[queries]).all()


def test_the_leading_eigenvector_agrees_with_lapack(superpixels):
    weights = ring_graph(superpixels)
    degrees = weights.sum(axis=1)
    _, vectors = np.linalg.eigh(weights / np.sqrt(np.outer(degrees, degrees)))
    assert leading_eigenvector(weights) == pytest.approx(np.abs(vectors[:, -1]))


@pytest.mark.parametrize(("hops", "reach"), [(ONE_HOP, 1), (TWO_HOPS, 2)])
def test_the_pixel_walk_agrees_with_a_dense_solution(hops, reach):
    lab = to_lab(PHOTO[60:78, 90:110])
    prior = np.random.default_rng(2).random(lab.shape[:2], np.float32)
    foreground, background = prior > 0.95, prior < 0.05
    places, colors = np.argwhere(prior >= 0), lab.reshape(-1, 3)
    linked = np.abs(places[:, None] - places).sum(axis=2) <= reach
    distances = np.linalg.norm(colors[:, None] - colors, axis=2)
    dense = laplacian(linked * (np.exp(-FALLOFF * distances) + WEAKEST_LINK))
    free, expected = ~(foreground | background).ravel(), foreground.ravel().astype(float)
    expected[free] = np.linalg.solve(
        dense[free][:, free] + FIDELITY * np.eye(free.sum()),
        (FIDELITY * prior.ravel() - dense @ expected)[free],
    )
    found = solve_walk(pixel_laplacian(lab, hops), prior, foreground, background)
    assert found.ravel() == pytest.approx(expected, abs=0.01)


def test_the_kernel_machine_is_ridge_regression_on_its_hidden_layer():
    hidden = np.random.default_rng(3).normal(size=(12, 5))
    targets = np.repeat([1.0, -1.0, 0.0], 4)
    samples = hidden[:8]
    weights = np.linalg.solve(samples.T @ samples + RIDGE * np.eye(5), samples.T @ targets[:8])
    assert classify(hidden @ hidden.T, targets) == pytest.approx(np.clip(hidden @ weights, -1, 1))


def test_superpixels_are_connected_and_as_even_as_scikit_images(superpixels):
    assert 150 < len(superpixels) < 250
    assert skimage.measure.label(superpixels.labels + 1, connectivity=1).max() == len(superpixels)
    lab = to_lab(PHOTO)
    peer = skimage.segmentation.slic(PHOTO, 200, compactness=20, start_label=0)
    peer_colors = np.array([lab[peer == label].mean(axis=0) for label in range(peer.max() + 1)])
    ours = np.abs(lab - superpixels.colors[superpixels.labels]).mean()
    assert ours < 1.15 * np.abs(lab - peer_colors[peer]).mean()


def test_touching_superpixels_are_those_a_dilation_reaches(superpixels):
    for label in range(0, len(superpixels), 9):
        grown = scipy.ndimage.binary_dilation(superpixels.labels == label, np.ones((3, 3)))
        expected = set(superpixels.labels[grown]) - {label}
        assert set(np.flatnonzero(superpixels.touching[label])) == expected


def test_each_uniform_pattern_has_its_own_number():
    circle = ([0, 0, 0, 1, 2, 2, 2, 1], [0, 1, 2, 2, 2, 1, 0, 0])
    uniform, others = [], set()
    for code in range(256):
        bits, patch = format(code, "08b"), np.zeros((3, 3, 3), np.uint8)
        patch[circle] = [[NOISE * int(bit)] for bit in bits]
        number = local_binary_patterns(patch)[1, 1]
        (uniform.append if (bits + bits[0]).count("01") <= 1 else others.add)(number)
    assert (sorted(uniform), others) == (list(range(PATTERNS - 1)), {PATTERNS - 1})


def test_an_object_that_the_rim_cuts_off_is_kept_out_of_the_background():
    rgb = np.full((120, 160, 3), (90, 130, 90), np.uint8)
    rgb[20:80, 30:130] = rgb[80:, 70:90] = (220, 40, 40)
    superpixels = Superpixels(to_lab(rgb))
    colors = superpixels.means(rgb)
    red = colors[:, 0] > 200
    green_border = superpixels.on_border & ~red
    assert (superpixels.on_border & red).any()
    assert superpixels.labels[-1, 80] in np.flatnonzero(
        superpixels.sides[:, odd_side(rgb, superpixels)]
    )
    assert np.array_equal(clean_border(superpixels), np.flatnonzero(green_border))
    assert not accurate_background(colors, superpixels.on_border, 1.0 * red)[red].any()
    assert not alike_on_border(superpixels)[red][:, green_border].any()
