import numpy as np
import pytest

from sal_ros.errors import InputError
from sal_ros.saliency.regions import most_salient_regions


def test_regions_come_best_first_with_their_masks():
    saliency = np.zeros((30, 40), np.float32)
    saliency[20:25, 3:9] = 0.5
    saliency[2:6, 30:38] = 0.8
    saliency[3, 31], saliency[2, 30], saliency[6, 38] = 1, 0.7, 0.9
    saliency[15, 20] = 0.04
    best, second = most_salient_regions(saliency, 5)
    assert (best.peak, best.roi, best.mask.sum()) == (1, (30, 2, 9, 5), 32)
    assert (second.peak, second.roi, second.mask.all()) == (0.5, (3, 20, 6, 5), True)
    assert [len(most_salient_regions(saliency, count)) for count in (0, 1)] == [0, 1]


def test_a_shoulder_of_a_better_region_is_not_a_region():
    ridge = np.array([[0, 1, 0.6, 0.7, 0.1, 0.3, 0]], np.float32)
    assert [region.roi[0] for region in most_salient_regions(ridge, 5)] == [1, 5]


def test_an_empty_map_has_no_regions():
    assert most_salient_regions(np.zeros((20, 20), np.float32), 3) == []


@pytest.mark.parametrize("bad", [np.zeros((4, 4, 3)), np.zeros((0, 4)), np.full((4, 4), np.nan)])
def test_what_is_no_map_is_refused(bad):
    with pytest.raises(InputError, match="Pass HxW"):
        most_salient_regions(bad, 1)
