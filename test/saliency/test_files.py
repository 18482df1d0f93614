"""`sal-ros saliency`, and scoring what it writes."""

import cv2
import numpy as np
import PIL.Image
import pytest
import scipy.stats

from helpers.cli import refusal, sal_ros
from sal_ros.errors import InputError
from sal_ros.evaluation.maps import score_maps

SQUARE = np.full((60, 80, 3), 40, np.uint8)
SQUARE[10:26, 50:66] = (250, 200, 0)


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def write(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.array(image, np.uint8))


def test_a_folder_of_odd_photos_is_done_but_for_the_unreadable_one(tmp_path):
    photos, out = tmp_path / "photos", tmp_path / "maps"
    write(photos / "grey.png", SQUARE[..., 0])
    write(photos / "rgba.png", np.dstack([SQUARE, SQUARE[..., 0]]))
    write(photos / "tiny.png", SQUARE[9:11, 49:52])
    cv2.imwrite(str(photos / "deep.png"), SQUARE.astype(np.uint16) * 257)
    exif = PIL.Image.Exif()
    exif[0x0112] = 6  # To be shown a quarter turn clockwise.
    PIL.Image.fromarray(SQUARE).save(photos / "turned.jpg", exif=exif)
    (photos / "broken.jpg").write_bytes(b"not a photo")

    done = sal_ros("saliency", photos, "--out", out, "--method", "spectral", "--overlay", status=3)
    assert "Skipped broken.jpg" in done.stderr
    assert "Wrote 5 of 6" in done.stdout
    assert read(out / "tiny.png").shape == (2, 3)
    for name in ("grey", "rgba", "deep"):
        assert read(out / f"{name}.png")[18, 58] > 200
    assert np.rot90(read(out / "turned.png"))[18, 58] > 200
    heat = read(out / "overlays/deep.png")
    assert heat.shape == SQUARE.shape
    assert heat[18, 58].mean() > heat[50, 10].mean() + 100


def test_overlays_never_replace_photos(tmp_path):
    write(tmp_path / "overlays/a.png", SQUARE)
    line = refusal("saliency", tmp_path / "overlays", "--out", tmp_path, "--overlay", "--overwrite")
    assert "not written by sal_ros" in line


def test_a_wrong_prior_is_refused_before_anything_is_written(tmp_path):
    write(tmp_path / "a.png", SQUARE)
    options = ["--out", tmp_path / "maps", "--method", "elm", "--set", "saliency.prior=melm"]
    assert "cannot be a prior" in refusal("saliency", tmp_path, *options)
    assert not (tmp_path / "maps").exists()


@pytest.fixture
def scored(tmp_path):
    write(tmp_path / "set/masks/a.png", [[255, 255, 0, 0]])
    write(tmp_path / "maps/a.png", [[255, 51, 102, 0]])
    return tmp_path / "maps", tmp_path / "set"


def test_scores_of_a_map_worked_by_hand(scored):
    maps, truth = scored
    expected = {"images": 1, "max_f": 1.3 * 0.5 / (0.3 + 0.5), "mae": 1.2 / 4, "auc": 0.75}
    assert score_maps(maps, truth, None) == pytest.approx(expected)
    assert score_maps(maps, truth / "masks", None) == pytest.approx(expected)


def test_the_roc_area_is_the_mann_whitney_statistic(tmp_path):
    random = np.random.default_rng(0)
    mask = random.random((30, 30)) < 0.3
    levels = random.integers(0, 8, mask.shape) + 2 * mask
    write(tmp_path / "masks/a.png", 255 * mask)
    write(tmp_path / "a.png", levels)
    wins = scipy.stats.mannwhitneyu(levels[mask], levels[~mask]).statistic
    area = score_maps(tmp_path, tmp_path, None)["auc"]
    assert area == pytest.approx(wins / (mask.sum() * (~mask).sum()))


def test_the_plot_replaces_only_an_earlier_plot(scored, tmp_path):
    maps, truth = scored
    for _ in range(2):
        score_maps(maps, truth, tmp_path / "plots/curve.png")
    assert read(tmp_path / "plots/curve.png").std() > 0
    score_maps(maps, truth, tmp_path / "curve.svg")
    assert "<svg" in (tmp_path / "curve.svg").read_text()
    with pytest.raises(InputError, match="not written by sal_ros"):
        score_maps(maps, truth, truth / "masks/a.png")


def test_missing_and_mismatched_files_are_refused(scored, tmp_path):
    maps, truth = scored
    with pytest.raises(InputError, match="holds no masks"):
        score_maps(maps, tmp_path / "nowhere", None)
    write(truth / "masks/b.png", [[0, 255]])
    with pytest.raises(InputError, match=r"b\.png is missing"):
        score_maps(maps, truth, None)
    write(maps / "b.png", [[0], [255]])
    with pytest.raises(InputError, match="has shape"):
        score_maps(maps, truth, None)
