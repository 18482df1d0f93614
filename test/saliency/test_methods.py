import subprocess
import sys

import cv2
import numpy as np
import pytest

from sal_ros import Config, Discovery
from sal_ros.config import SaliencyConfig
from sal_ros.errors import InputError
from sal_ros.evaluation.maps import score_pairs
from sal_ros.io.images import read_color, read_mask
from sal_ros.saliency import METHODS, compute
from sal_ros.saliency.elm import elm
from sal_ros.saliency.maps import as_bytes
from sal_ros.saliency.melm import melm

NOISE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
ON_DISC = cv2.circle(np.zeros((120, 160), np.uint8), (95, 55), 18, 1, -1) > 0
DISC = np.where(ON_DISC[..., None], (220, 40, 40), (90, 130, 90)).astype(np.uint8) + NOISE // 32
ODD_IMAGES = {
    "grey": DISC[..., 0],
    "RGBA": np.dstack([DISC, NOISE[..., 0]]),
    "16-bit": DISC.astype(np.uint16) * 257,
    "one pixel": NOISE[:1, :1],
    "tiny": NOISE[:3, :5],
    "one row": NOISE.reshape(1, -1, 3)[:, :900],
    "one column": NOISE.reshape(-1, 1, 3)[:900],
    "one speck": np.pad(NOISE[:1, :1], ((20, 20), (20, 20), (0, 0))),
    "two halves": np.repeat(np.repeat(NOISE[:1, :2], 30, axis=0), 20, axis=1),
}
# On every tenth photo, a little under what each method scores.
FLOORS = {
    "vocus2-segments": 0.59,
    "manifold-ranking": 0.63,
    "random-walk": 0.63,
    "multilevel": 0.63,
    "sparse": 0.75,
    "spectral": 0.66,
    "elm": 0.71,
    "melm": 0.76,
}

each_method = pytest.mark.parametrize("method", METHODS)


@each_method
def test_the_odd_one_out_is_most_salient_and_always_alike(method):
    found = compute(DISC, method)
    assert (found.dtype, found.min(), found.max()) == (np.float32, 0, 1)
    assert found[ON_DISC].mean() > 0.6 > 0.25 > found[~ON_DISC].mean()
    assert np.array_equal(found, compute(DISC, method))


@each_method
def test_one_colour_has_nothing_salient(method):
    for level in (0, 77):
        assert not compute(np.full((40, 50, 3), level, np.uint8), method).any()


@each_method
@pytest.mark.filterwarnings("error")
def test_odd_images_give_a_finite_map_of_their_size(method):
    for kind, image in ODD_IMAGES.items():
        found = compute(image, method)
        assert (found.shape, found.dtype) == (image.shape[:2], np.float32), kind
        assert 0 <= found.min() <= found.max() <= 1, kind


def test_depth_of_colour_and_alpha_change_nothing():
    for kind in ("RGBA", "16-bit"):
        assert np.array_equal(compute(ODD_IMAGES[kind]), compute(DISC))


@pytest.mark.parametrize("method", ["vocus2-fast", "melm"])
def test_a_very_large_photo_keeps_its_size(method):
    found = compute(cv2.resize(DISC, (4000, 3000)), method)
    assert found.shape == (3000, 4000)
    assert ON_DISC.flat[found[12::25, 12::25].argmax()]


@pytest.mark.parametrize("bad", [DISC / 255, DISC[..., :2], DISC[0, 0], DISC[None], DISC[:0]])
def test_what_is_no_image_is_refused(bad):
    with pytest.raises(InputError, match="The image is"):
        compute(bad)


@each_method
def test_discovery_runs_with_it(method, shots):
    config = Config(saliency=SaliencyConfig(method=method))
    result = Discovery(config, tracking=False).process(shots[0].frame)
    assert np.isfinite(result.saliency).all()
    assert len(result.objects) >= 3


def test_a_frame_does_not_pass_for_the_background():
    framed = np.pad(DISC, ((12,), (12,), (0,)), constant_values=255)
    found = compute(framed, "manifold-ranking")
    assert not found[:12].any()
    assert found[12:-12, 12:-12][~ON_DISC].mean() < 0.15


def test_binarize_gives_the_objects_mask():
    mask = compute(DISC, "multilevel", SaliencyConfig(binarize=True))
    assert set(np.unique(mask)) == {0, 1}
    assert (mask != ON_DISC).mean() < 0.005


def test_the_machines_complete_an_object_of_which_the_prior_knows_most():
    prior = (ON_DISC & (np.arange(160) < 103)).astype(np.float32)
    missed = ON_DISC & (prior == 0)
    for found in (elm(DISC, prior), melm(DISC, [prior, prior])):
        assert found[missed].mean() > found[~ON_DISC].mean() + 0.15


def test_a_prior_named_twice_counts_double():
    priors = [compute(NOISE, name) for name in ("spectral", "vocus2")]
    found = compute(NOISE, "melm", SaliencyConfig(priors="spectral, vocus2, spectral"))
    assert np.array_equal(found, melm(NOISE, priors, [2, 1]))
    assert not np.array_equal(found, melm(NOISE, priors))


@pytest.mark.parametrize("names", [{"prior": "elm"}, {"priors": "sparse,"}])
def test_a_prior_must_be_a_method_that_needs_none(names):
    with pytest.raises(InputError, match="cannot be a prior"):
        compute(DISC, "elm" if "prior" in names else "melm", SaliencyConfig(**names))


def test_importing_stays_light():
    check = (
        "import sys, sal_ros.saliency; sys.exit(bool({'skimage', 'matplotlib'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize("method", FLOORS)
def test_accuracy_on_real_photos(method, data):
    pairs = [
        (
            as_bytes(compute(read_color(file), method)),
            read_mask(data / f"ecssd/masks/{file.stem}.png"),
        )
        for file in sorted((data / "ecssd/images").iterdir())[::10]
    ]
    assert score_pairs(pairs)[0]["max_f"] > FLOORS[method]
