"""Each scene is one way in which a segmenter cuts an object apart or runs two together."""

import cv2
import numpy as np
import pytest

from helpers.masks import covering_id, iou
from helpers.stage import BLUE, GREEN, RED, ROOM, YELLOW, can, carton, thing, view_from
from sal_ros import Camera, Discovery, Frame
from sal_ros.simulation import materials, shapes
from sal_ros.simulation.materials import Material
from sal_ros.simulation.mesh import arch
from sal_ros.simulation.render import Renderer
from sal_ros.simulation.scene import Body, Scene, look_at
from sal_ros.simulation.sensor import Sensor
from sal_ros.simulation.shots import film, random_still, room_stills, table_top

PRINT = Material(materials.printed(np.random.default_rng(3), RED))
MUG = shapes.bowl(0.045, 0.1, foot=0.97) + arch(0.03, 0.007).moved((0.043, 0, 0.05))
SCENES = {
    "a printed box": [Body(shapes.box(0.2, 0.07, 0.28).rotated("z", 0.4), PRINT)],
    "a mug with its inside and handle": [Body(MUG, Material(materials.plain((235, 235, 230))))],
    "both sides of an occluded box": [
        thing(shapes.box(0.3, 0.06, 0.1), BLUE, 0, 0.08),
        thing(shapes.cylinder(0.035, 0.26), RED, 0, -0.04),
    ],
    "touching": [can(RED, -0.105, 0), carton(GREEN, 0, 0), can(BLUE, 0.105, 0)],
    "stacked": [
        thing(shapes.box(0.22, 0.16, 0.05), BLUE, 0, 0),
        thing(shapes.box(0.1, 0.08, 0.07).rotated("z", 0.5).moved((0, 0, 0.05)), YELLOW, 0, 0),
    ],
    "black, with no depth": [
        Body(shapes.box(0.12, 0.08, 0.06), Material(materials.plain((20, 20, 22)), 0.5, dropout=2))
    ],
    "nothing but a table": [],
}


def assert_exactly_the_objects(truth, labels, least_iou=0.8):
    for number in range(1, truth.max() + 1):
        assert (
            iou(truth == number, labels == (covering_id(truth == number, labels) or -1)) > least_iou
        )
    assert len(np.unique(labels)) - 1 == max(truth.max(), 0)


@pytest.mark.parametrize("objects", SCENES.values(), ids=SCENES)
def test_whole_objects_and_nothing_else(objects):
    (shot,) = film(Scene(objects + ROOM), [view_from(5)])
    assert_exactly_the_objects(shot.labels, Discovery().process(shot.frame).labels)


CAMERAS = {
    "stereo": (view_from(10), Sensor(bleed=3, depth_noise=0.003, edge_wobble=2)),
    "sparse": (view_from(10), Sensor(sparseness=4)),
    "tilted": (look_at((0.2, -0.8, 0.5), (0, 0, 0), roll=0.9), Sensor()),
    "from above": (look_at((0, -0.05, 1.0), (0, 0, 0)), Sensor()),
    "far": (look_at((0.3, -2.3, 1.3), (0, 0, 0)), Sensor()),
}


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_other_cameras_and_viewpoints(camera):
    (shot,) = film(table_top(), camera[:1], camera[1])
    labels = Discovery().process(shot.frame).labels
    assert all(covering_id(shot.labels == number, labels) for number in range(1, 7))


@pytest.mark.parametrize(("width", "height", "focal"), [(1280, 720, 910), (848, 480, 610)])
def test_wide_images_need_no_retuning(width, height, focal):
    rng, sensor = np.random.default_rng(0), Sensor()
    rendering = Renderer(table_top()).render(view_from(10), focal, height, width)
    frame = Frame(sensor.color(rendering, rng), sensor.depth(rendering, rng), rendering.camera)
    assert_exactly_the_objects(rendering.labels, Discovery().process(frame).labels, 0.85)


def test_edges_are_placed_finer_than_the_grid():
    disc = cv2.circle(np.zeros((720, 1280), np.uint8), (601, 377), 83, 1, -1) > 0
    color = np.where(disc[..., None], np.uint8(RED), np.uint8((200, 200, 190)))
    depth = (
        1
        - 0.06 * np.sqrt(cv2.distanceTransform(disc.astype(np.uint8), cv2.DIST_L2, 5) / 83)
        - 0.04 * disc
    )
    labels = Discovery().process(Frame(color, depth, Camera(900, 900, 640, 360))).labels
    assert iou(disc, labels > 0) > 0.99


def test_a_score_is_how_often_a_proposal_is_right():
    scores, is_right = [], []
    rooms = [shot for seed in range(500_000, 500_008) for shot in room_stills(seed, 6)]
    for shot in [*rooms, *map(random_still, range(500_000, 500_030))]:
        sizes = np.bincount(np.maximum(shot.labels, 0).ravel())
        for proposal in Discovery().process(shot.frame).proposals:
            under = np.maximum(shot.labels[proposal.roi.slices][proposal.roi_mask], 0)
            shared = np.bincount(under, minlength=len(sizes))
            scores.append(proposal.score)
            is_right.append((shared / (sizes + len(under) - shared))[1:].max(initial=0) >= 0.5)
    scores, is_right = np.array(scores), np.array(is_right)
    for low, high in [(0, 0.3), (0.3, 0.65), (0.65, 0.92), (0.92, 1)]:
        band = (low <= scores) & (scores <= high)
        assert is_right[band].mean() == pytest.approx(scores[band].mean(), abs=0.12)
