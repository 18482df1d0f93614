"""Both views of a stereo camera in one image are refused, and repeating scenes are not."""

import cv2
import numpy as np
import pytest

from helpers.folders import save
from helpers.stage import RED, ROOM, carton, view_from
from sal_ros import Config, InputError
from sal_ros.io.sources import open_source
from sal_ros.preprocessing.checks.stereo_pair import stereo_layout
from sal_ros.simulation.scene import Scene
from sal_ros.simulation.shots import film, table_top


@pytest.fixture(scope="module")
def views(shots):
    right = shots[0].pose.copy()
    right[:3, 3] += 0.06 * right[:3, 0]
    return [shots[0].frame.color, next(iter(film(table_top(), [right]))).frame.color]


@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize(("join", "crop"), [(np.hstack, "iw/2:ih"), (np.vstack, "iw:ih/2")])
def test_a_stereo_pair_is_refused_with_the_remedy(join, crop, count, views, tmp_path):
    for number in range(count):
        save(tmp_path / f"{number}.jpg", join(views))
    with pytest.raises(InputError, match=f"stereo.*crop={crop}"):
        next(open_source(tmp_path).frames())
    assert len(list(open_source(tmp_path, Config(check_images=False)).frames())) == count


def test_equal_cartons_tiles_and_a_symmetric_room_are_one_view(views):
    row = Scene([*(carton(RED, x, 0) for x in (-0.3, -0.1, 0.1, 0.3)), *ROOM])
    cartons = next(iter(film(row, [view_from(0)]))).frame.color
    tiles = np.tile(views[0][200:300, 260:380], (4, 8, 1))
    for image in (cartons, cartons[140:340], tiles, np.hstack([views[0], views[0][:, ::-1]])):
        assert not stereo_layout(image)


def test_no_real_photo_is_a_stereo_pair(data):
    photos = sorted(data.glob("ecssd/images/*"))
    assert photos and not any(stereo_layout(cv2.imread(str(each))) for each in photos)
