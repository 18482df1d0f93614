import cv2
import numpy as np
import pytest

from sal_ros import Frame
from sal_ros.detection.patch_saliency import ALPHA, rank, rank_patches
from sal_ros.detection.segmentation.segment import segment
from sal_ros.preprocessing.grid_images import make_grid
from sal_ros.saliency.blobs import blob_coverage

DISC = cv2.circle(np.full((240, 320, 3), (90, 130, 90), np.uint8), (210, 90), 22, (220, 40, 40), -1)
ON_DISC = DISC[..., 0] == 220


def test_ranking_equals_the_dense_closed_form():
    rng = np.random.default_rng(0)
    ends = np.argwhere(np.triu(rng.random((40, 40)) < 0.2, 1)).astype(np.int32, order="C")
    weights, queries, matrix = rng.random(len(ends)), rng.random((40, 2)), np.zeros((40, 40))
    matrix[tuple(ends.T)] = matrix[tuple(ends.T[::-1])] = weights
    expected = np.linalg.solve(np.diag(matrix.sum(axis=1)) - ALPHA * matrix, queries)
    assert np.allclose(rank(ends, weights, queries, 1e-9), expected)


def test_graph_saliency_picks_what_is_unlike_the_rim():
    segmentation = segment(make_grid(Frame(DISC)))
    ranks = rank_patches(segmentation.graph, segmentation.patches)[segmentation.patches]
    assert ranks[ON_DISC].mean() > 0.9 > 0.3 > ranks[~ON_DISC].mean()


def test_each_hill_grows_its_own_blobs():
    y, x = np.indices((60, 120))
    hills = sum(
        height * np.exp(-((x - at) ** 2 + (y - 30) ** 2) / 200)
        for height, at in [(1, 30), (0.5, 90)]
    )
    coverage = blob_coverage(hills.astype(np.float32), (x >= 60).astype(np.int32), 2, most_seeds=16)
    tight, loose = (np.pi * 200 * -np.log(floor) / 3600 for floor in (0.7, 0.6))
    assert coverage == pytest.approx(
        np.array([[tight, 0], [loose, 0], [0, tight], [0, loose]]), rel=0.06
    )
