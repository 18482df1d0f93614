"""What the ranking makes of made-up predictions of the pretrained networks."""

import dataclasses

import numpy as np
import pytest

from helpers.masks import iou
from sal_ros import Config
from sal_ros.data.detection import SAMPLES, PredictedMasks, label_cells
from sal_ros.data.network_prediction import EMBEDDING_LENGTH, NetworkPrediction
from sal_ros.detection.detector import Cues, Detector
from sal_ros.detection.network_support import PatchPrediction
from sal_ros.preprocessing.grid_images import make_grid
from sal_ros.runtime.threads import SEQUENTIAL

NOTHING_KNOWN = PredictedMasks(np.empty((0, SAMPLES), np.int64), np.empty(0), np.empty(0), None)


def predicted(labels, person=0.0):
    count = labels.max()
    return NetworkPrediction(
        labels.astype(np.uint8),
        np.full(count, 0.7, np.float32),
        np.eye(count, EMBEDDING_LENGTH, dtype=np.float32),
        np.where(labels > 0, 0.97, 0.02).astype(np.float32),
        np.broadcast_to(np.float32(person), labels.shape),
        np.ones(labels.shape, bool),
    )


def test_a_whole_a_part_a_clump_and_the_room_get_their_own_measures():
    patches = np.arange(4).repeat(10)[None].repeat(10, axis=0)
    prediction = predicted(np.array([1, 1, 2, 0])[patches])
    sets = np.array([[1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1]], bool)
    measures, masks = PatchPrediction(prediction, patches, np.full(4, 100)).support(sets)
    assert masks.tolist() == [1, 1, 1, 0]
    assert measures["mask_iou"] == pytest.approx([1, 1 / 2, 2 / 3, 0])
    assert measures["covers"] == pytest.approx([1, 1 / 2, 1, 0])
    assert measures["others"] == pytest.approx([0, 0, 1 / 3, 0])
    assert measures["predicted_object"] == pytest.approx([0.97, 0.97, 0.97, 0.02])


@pytest.mark.parametrize("has_depth", [True, False])
@pytest.mark.parametrize("is_person", [True, False])
def test_a_prediction_lowers_what_it_takes_for_room_or_person(shots, has_depth, is_person):
    frame = shots[0].frame if has_depth else dataclasses.replace(shots[0].frame, depth=None)
    truth, config = shots[0].labels[::2, ::2].clip(0), Config()

    def qualities(prediction):
        detector, cues = Detector(), Cues(prediction=prediction)
        analysis = detector.analyze(frame, make_grid(frame), config, SEQUENTIAL, cues)
        found = detector.detect(analysis, NOTHING_KNOWN, config, SEQUENTIAL).detections
        labels = label_cells(found, truth.shape)
        return [
            sum(d.quality for n, d in enumerate(found, 1) if iou(labels == n, truth == true) > 0.5)
            for true in range(1, 7)
        ]

    agreeing = qualities(predicted(truth))
    *others, denied = qualities(predicted(truth * (truth < 6), is_person * (truth == 6)))
    assert min(agreeing + others) > 0.6
    assert denied < (0.92 if has_depth else 0.6) * agreeing[-1]  # With depth, our own view counts.
