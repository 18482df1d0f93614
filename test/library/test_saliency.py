import cv2
import numpy as np
import pytest
import skimage.data

from sal_ros import Frame, saliency
from sal_ros.io.images import read_color
from sal_ros.saliency.blobs import blob_coverage
from sal_ros.saliency.manifold_ranking import ALPHA, manifold_ranking, rank
from sal_ros.segmentation.grid import make_grid
from sal_ros.segmentation.segment import segment

DISC = cv2.circle(np.full((240, 320, 3), (90, 130, 90), np.uint8), (210, 90), 22, (220, 40, 40), -1)
ON_DISC = DISC[..., 0] == 220


@pytest.mark.parametrize("method", ["vocus2", "vocus2-fast"])
def test_the_odd_one_out_is_most_salient(method):
    found = saliency.compute(DISC, method)
    assert (found.dtype, found.min(), found.max()) == (np.float32, 0, 1)
    assert ON_DISC.ravel()[found.argmax()]
    assert not saliency.compute(np.full((40, 50, 3), 77, np.uint8), method).any()


def test_the_fast_form_follows_the_full_one():
    photos = [skimage.data.astronaut(), skimage.data.coffee(), skimage.data.rocket()]
    pairs = [
        [saliency.compute(photo, name).ravel() for name in ("vocus2", "vocus2-fast")]
        for photo in photos
    ]
    assert np.mean([np.corrcoef(pair)[0, 1] for pair in pairs]) > 0.985


def test_vocus2_reproduces_its_authors_map(data):
    (photo,), (reference,) = (
        (data / "vocus2-reference").glob(f"*.{kind}") for kind in ("jpg", "png")
    )
    difference = 255 * saliency.compute(read_color(photo), "vocus2") - cv2.imread(str(reference), 0)
    assert np.abs(difference).max() < 2


def test_ranking_equals_the_dense_closed_form():
    rng = np.random.default_rng(0)
    ends = np.argwhere(np.triu(rng.random((40, 40)) < 0.2, 1)).astype(np.int32, order="C")
    weights, queries, matrix = rng.random(len(ends)), rng.random((40, 2)), np.zeros((40, 40))
    matrix[tuple(ends.T)] = matrix[tuple(ends.T[::-1])] = weights
    expected = np.linalg.solve(np.diag(matrix.sum(axis=1)) - ALPHA * matrix, queries)
    assert np.allclose(rank(ends, weights, queries, 1e-9), expected)


def test_graph_saliency_picks_what_is_unlike_the_rim():
    segmentation = segment(make_grid(Frame(DISC)))
    ranks = manifold_ranking(segmentation.graph, segmentation.patches)[segmentation.patches]
    assert ranks[ON_DISC].mean() > 0.9 > 0.3 > ranks[~ON_DISC].mean()


def test_each_hill_grows_its_own_blobs():
    y, x = np.indices((60, 120))
    hills = sum(
        height * np.exp(-((x - at) ** 2 + (y - 30) ** 2) / 200)
        for height, at in [(1, 30), (0.5, 90)]
    )
    coverage = blob_coverage(hills.astype(np.float32), (x >= 60).astype(np.int32), 2)
    tight, loose = (np.pi * 200 * -np.log(floor) / 3600 for floor in (0.7, 0.6))
    assert coverage == pytest.approx(
        np.array([[tight, 0], [loose, 0], [0, tight], [0, loose]]), rel=0.06
    )
