"""What moves along with the camera is barred from the list, and nothing else is."""

import numpy as np
import pytest

from helpers.scenes import DARK, FLOOR, observe, shifted
from helpers.stage import BLUE, RED, can, thing, view_from
from sal_ros.mapping.scene.attachments import Attachments
from sal_ros.simulation import shapes
from sal_ros.simulation.rooms import fixture
from sal_ros.simulation.scene import look_at

ROOM = [FLOOR, *(fixture((x, 0.3, 0), (x + 0.4, 0.7, 0.6), DARK) for x in (-1.1, -0.2, 0.7))]
WALK = [look_at((x, -0.6, 0.5), (2 * x, 0.2, 0.15)) for x in np.linspace(-0.25, 0.25, 7)]
# These two are in the camera's frame. The finger reaches in from the bottom of the image.
FINGER = thing(shapes.box(0.03, 0.06, 0.02), BLUE, 0, 0).moved((0.05, 0.11, 0.25))
LOAD = thing(shapes.box(0.05, 0.05, 0.05), RED, 0, 0).moved((0, 0.03, 0.3))


class Watch:
    def __init__(self):
        self.attachments, self.known, self.barred = Attachments(), set(), set()

    def show(self, things, pose, **options):
        seen = observe(things, ROOM, pose, **options)
        assert seen.ids
        vetoes = self.attachments.update(seen, self.known)
        self.known.update(seen.ids)
        self.barred = (self.barred - set(vetoes.cleared)) | set(vetoes.barred)


@pytest.mark.parametrize("has_depth", [True, False])
def test_a_finger_is_barred_under_every_id_that_it_gets(has_depth):
    watch = Watch()
    for id, pose in enumerate(WALK, 10):
        things = {1: can(RED, 0, 0), id: FINGER.placed(pose)}
        watch.show(things, pose, without_depth=() if has_depth else (id,))
    assert watch.barred == set(range(10, 10 + len(WALK)))


def test_a_load_is_cleared_once_it_has_been_put_down():
    watch = Watch()
    for pose in WALK:
        watch.show({1: LOAD.placed(pose)}, pose)
    assert watch.barred == {1}
    for step in (0.05, 0.1, 0.15):
        watch.show({1: LOAD.placed(WALK[-1])}, WALK[-1] @ shifted(0, 0, -step))
    assert not watch.barred


def test_a_thing_that_is_picked_up_and_carried_is_not_barred():
    watch = Watch()
    watch.show({1: LOAD.moved((0.08, 0, 0.1)).placed(WALK[0])}, WALK[0])
    for pose in WALK:
        watch.show({1: LOAD.placed(pose)}, pose)
    assert not watch.barred


def test_a_thing_in_the_wearers_hand_is_not_barred():
    watch = Watch()
    for pose in WALK:
        watch.show({1: LOAD.placed(pose)}, pose, contact=0.3)
    assert not watch.barred


def test_a_thing_that_the_camera_circles_closely_is_not_barred():
    watch = Watch()
    for angle in np.linspace(-1.3, 1.3, 7):
        pose = look_at((0.3 * np.sin(angle), -0.3 * np.cos(angle), 0.2), (0, 0, 0.06))
        watch.show({1: can(RED, 0, 0)}, pose)
    assert not watch.barred


def test_a_thing_that_the_camera_follows_is_not_barred():
    watch = Watch()
    for x in np.linspace(-0.4, 0.4, 6):
        watch.show({1: can(RED, x, 0)}, shifted(x, 0, 0) @ view_from(0))
    assert not watch.barred


def test_a_fixed_cameras_things_are_not_barred_when_its_pose_drifts():
    watch, pose = Watch(), look_at((0, -0.3, 0.2), (0, 0, 0.06))
    for x in np.linspace(0, 1, 6):
        watch.show({1: can(RED, 0, 0)}, pose, given=shifted(x, 0, 0) @ pose)
    assert not watch.barred


def test_equal_things_that_pass_at_one_per_frame_are_cleared():
    watch, row = Watch(), {id: can(RED, 0.15 * id - 0.75, 0) for id in range(1, 8)}
    for x in 0.15 * np.arange(-5, 3):
        watch.show(row, look_at((x, -0.3, 0.25), (x, 0, 0.1)))
    assert watch.barred <= {7}  # That one has not yet been passed.
