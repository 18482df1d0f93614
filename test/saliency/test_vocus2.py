import cv2
import numpy as np
import pytest
import skimage.data

from sal_ros import saliency
from sal_ros.io.images import read_color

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
