import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from skimage.segmentation import felzenszwalb as reference_felzenszwalb
from skimage.util import img_as_float

from sal_ros import Camera, Frame
from sal_ros.detection.proposals.completion import complete
from sal_ros.detection.proposals.linkage import average_linkage
from sal_ros.detection.ranking.convexity import convexity
from sal_ros.detection.segmentation.graph import contract, make_graph
from sal_ros.detection.segmentation.patch_graph import patch_graph
from sal_ros.detection.segmentation.segment import segment
from sal_ros.detection.segmentation.shape import describe
from sal_ros.detection.segmentation.sums import BORDER, REGION
from sal_ros.preprocessing.grid_images import make_grid
from sal_ros.runtime.records import as_matrix
from sal_ros.saliency.felzenszwalb import felzenszwalb

CAMERA = Camera(300, 300, 159.5, 119.5)
RAYS = CAMERA.ray_image(240, 320)
GREY = np.full((240, 320, 3), 120, np.uint8)
seeds = st.integers(0, 2**32 - 1)


def same_partition(a, b):
    return (
        len(set(zip(a.ravel(), b.ravel(), strict=True))) == len(np.unique(a)) == len(np.unique(b))
    )


def fold(slope):
    """Two planes that meet in the middle column: a ridge, or with a negative slope a crease."""
    return make_grid(Frame(GREY, 1 / (1 - slope * np.abs(RAYS[..., 0])), CAMERA))


@given(seeds)
def test_felzenszwalb_agrees_with_scikit_image(seed):
    # One row has no diagonal edges, and distinct steps leave no ties to break.
    steps = np.random.default_rng(seed).permutation(200)[:80]
    ends = np.column_stack([np.arange(80), np.arange(1, 81)]).astype(np.int32)
    ours = felzenszwalb(ends, steps.astype(np.uint16), np.ones(81, np.int32), 150.1, 3)
    row = img_as_float(np.append(0.0, steps.cumsum())[None] / 255)
    assert same_partition(ours, reference_felzenszwalb(row, 150.1, sigma=0, min_size=3))


@given(seeds)
def test_average_linkage_agrees_with_scipy(seed):
    ends = np.column_stack(np.triu_indices(9, 1)).astype(np.int32)
    affinities = np.random.default_rng(seed).random(len(ends), np.float32)
    borders = np.zeros(len(ends), BORDER)
    borders["length"] = 1
    groups, _, _ = average_linkage(
        make_graph(np.zeros(9, REGION), np.zeros((9, 1)), borders, ends), affinities, 0.55
    )
    assert same_partition(
        groups, hierarchy.fcluster(hierarchy.average(1 - affinities), 0.45, "distance")
    )


def test_normals_of_a_tilted_plane():
    normal = np.array([0.3, -0.6, -0.74]) / np.linalg.norm([0.3, -0.6, -0.74])
    grid = make_grid(Frame(GREY, -1 / (RAYS @ normal), CAMERA))
    assert (grid.normals[3:-3, 3:-3] @ normal).min() > 0.999


@pytest.mark.parametrize(("slope", "bend"), [(0.7, "convex"), (-0.7, "concave")])
def test_a_fold_parts_two_surfaces_and_shows_its_bend(slope, bend):
    grid = fold(slope)
    segmentation = segment(grid)
    clusters = segmentation.surface_clusters[segmentation.patches]
    assert len(np.unique(clusters[:, :150])) == len(np.unique(clusters[:, 170:])) == 1
    assert clusters[120, 0] != clusters[120, -1]

    halves, _ = patch_graph(grid, (RAYS[..., 0] > 0).astype(np.int32))
    assert halves.borders[bend] / halves.borders["oriented"] == pytest.approx(
        2 * np.sin(np.arctan(0.7)), rel=0.15
    )
    share, dent = convexity(np.arange(2, dtype=np.int32), describe(halves.regions))
    assert (share, dent > 0.05) == ((1, False) if bend == "convex" else (0.5, True))


def test_a_shape_has_its_points_principal_spreads():
    grid = fold(0.7)
    (shape,) = describe(patch_graph(grid, np.zeros((240, 320), np.int32))[0].regions)
    spreads = np.sqrt(np.linalg.eigvalsh(np.cov(grid.points.reshape(-1, 3).T)))
    assert [shape["thickness"], shape["width"], shape["length"]] == pytest.approx(spreads, rel=1e-3)


def test_contracting_the_graph_equals_gathering_afresh(shots):
    segmentation = segment(make_grid(shots[0].frame))
    groups = np.random.default_rng(0).integers(0, 12, len(segmentation.graph.regions), np.int32)
    contracted, _ = contract(patch_graph(segmentation.grid, segmentation.patches)[0], groups)
    fresh, _ = patch_graph(segmentation.grid, groups[segmentation.patches])
    assert np.allclose(as_matrix(contracted.regions), as_matrix(fresh.regions))
    ours, theirs = (as_matrix(g.borders)[np.lexsort(g.ends.T)] for g in (contracted, fresh))
    assert np.allclose(ours, theirs)


def test_a_blob_takes_the_segments_that_it_covers_by_a_third():
    blobs = np.array([[1, 0, 0.25, 0.25, 0]], np.float32)
    segments, areas = np.array([0, 0, 1, 1, 2], np.int32), np.array([40.0, 60, 10, 10, 5])
    assert complete(blobs, segments, areas).tolist() == [[True, True, False, False, False]]
