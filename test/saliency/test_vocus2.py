import cv2
import numpy as np
import pytest
import skimage.data

from sal_ros import saliency
from sal_ros.config.saliency import COLOR_SPACES, FUSIONS, VOCUS2_PRESETS, SaliencyConfig
from sal_ros.errors import InputError
from sal_ros.io.images import read_color
from sal_ros.saliency.fusion import by_max, by_mean, by_uniqueness, uniqueness
from sal_ros.saliency.vocus2 import split_maps
from sal_ros.saliency.vocus2_segments import suppress_non_maxima

DISC = cv2.circle(np.full((120, 160, 3), (90, 130, 90), np.uint8), (100, 50), 14, (220, 40, 40), -1)
ON_DISC = DISC[..., 0] == 220
OPTIONS = [
    *({"color_space": name} for name in COLOR_SPACES[1:]),
    *({step: name} for step in ("feature_fusion", "conspicuity_fusion") for name in FUSIONS[1:]),
    {"orientation": True},
    {"orientation": True, "combine_features": True},
    {"center_bias": True},
]


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_vocus2_reproduces_its_authors_map(data):
    (photo,), (reference,) = (
        (data / "vocus2-reference").glob(f"*.{kind}") for kind in ("jpg", "png")
    )
    difference = 255 * saliency.compute(read_color(photo), "vocus2") - cv2.imread(str(reference), 0)
    assert np.abs(difference).max() < 2


@pytest.mark.parametrize("preset", VOCUS2_PRESETS)
def test_the_fast_form_follows_the_full_one(preset):
    for photo in (skimage.data.astronaut(), skimage.data.coffee(), skimage.data.rocket()):
        full, fast = (
            saliency.compute(photo, name, VOCUS2_PRESETS[preset])
            for name in ("vocus2", "vocus2-fast")
        )
        assert correlation(full, fast) > 0.985


@pytest.mark.parametrize("option", OPTIONS, ids=str)
def test_each_option_counts_in_both_forms_and_keeps_the_odd_one_out(option):
    config, photo = SaliencyConfig(**option), skimage.data.coffee()[::2, ::2]
    full, fast = (saliency.compute(photo, name, config) for name in ("vocus2", "vocus2-fast"))
    assert np.abs(full - saliency.compute(photo, "vocus2")).max() > 0.03
    assert correlation(full, fast) > 0.98
    assert ON_DISC.flat[saliency.compute(DISC, "vocus2", config).argmax()]


def test_orientation_finds_the_one_bar_that_lies_flat():
    bars = np.zeros((200, 280, 3), np.uint8)
    for y, x in np.ndindex(5, 7):
        reach = np.array((10, 0) if (y, x) == (1, 4) else (0, 10))
        middle = np.array((20 + 40 * x, 20 + 40 * y))
        cv2.line(bars, middle - reach, middle + reach, (255, 255, 255), 3)
    fusions = {"feature_fusion": "uniqueness", "conspicuity_fusion": "uniqueness"}

    def lead(**options):
        config = SaliencyConfig(center_sigma=2, surround_sigma=6, **fusions, **options)
        found = saliency.compute(bars, "vocus2", config)
        return found[50:70, 170:190].mean() / found[130:150, 90:110].mean()

    assert lead(orientation=True) > lead() + 0.02


def test_uniqueness_counts_plateaus_once_and_neither_shoulders_nor_low_peaks():
    profile = np.array([[0, 1, 1, 0, 0.7, 0.7, 0.9, 0, 0.4, 0, 0.6, 0, 0.8]], np.float32)
    assert uniqueness(profile) == pytest.approx(4**-0.5)
    assert uniqueness(profile / 30) == 0


def test_the_fusion_operators():
    one, four = np.zeros((2, 1, 7), np.float32)
    one[0, 1], four[0, ::2] = 1, 1
    assert by_mean([one, four], (1, 7))[0, :2].tolist() == [0.5, 0.5]
    assert by_max([one, four], (1, 7))[0, :2].tolist() == [1, 1]
    assert by_uniqueness([one, four], (1, 7))[0, :2] == pytest.approx([1 / 3, 2 / 3])


def test_split_maps_keep_their_octaves_sizes():
    maps = split_maps(DISC, VOCUS2_PRESETS["kitchen"])
    assert [len(each) for each in maps] == [120, 120, 60, 60, 30, 30, 15, 15, 7, 7]
    assert all((each.min(), each.max()) == (0, 1) for each in maps)


def test_a_proposal_suppresses_worse_ones_that_overlap_it_by_area():
    proposals = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 1]], bool)
    assert suppress_non_maxima(proposals, np.array([2, 3, 1]), np.array([10, 1, 30])) == [1, 2]


def test_a_misspelt_option_is_refused():
    with pytest.raises(InputError, match="Did you mean 'uniqueness'"):
        SaliencyConfig(feature_fusion="unique")
