"""Small simulated frames with exact poses, and with detections that are cut from the truth."""

import dataclasses

import numpy as np

from sal_ros.appearance.descriptors import color_histogram
from sal_ros.data.detection import SAMPLES, Detection, Mask, label_cells
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import Observation
from sal_ros.data.stamps import Moment
from sal_ros.geometry.box import Supports
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.preprocessing.grid_images import make_grid
from sal_ros.simulation import materials
from sal_ros.simulation.materials import Material
from sal_ros.simulation.rooms import fixture
from sal_ros.simulation.scene import Scene
from sal_ros.simulation.shots import film
from sal_ros.tracking.places import place_detections

DARK = Material(materials.plain((110, 100, 90)))
FLOOR = fixture((-4, -4, -0.1), (4, 4, 0), DARK)
_SHELL = [fixture((-9, 9, -9), (9, 9.1, 9), DARK), fixture((-9, -9, -9.1), (9, 9, -9), DARK)]
_SHELL += [fixture((x, -9, -9), (x + 0.1, 9, 9), DARK) for x in (-9.1, 9)]


def shifted(x, y, z):
    motion = np.eye(4)
    motion[:3, 3] = x, y, z
    return motion


def located_shot(bodies, pose, **changes):
    return _shot(bodies, pose, 0.0, (), changes)[0]


def observe(things, room, pose, time=0.0, without_depth=(), given=None, **fields):
    """`things` maps ids to bodies. `given` replaces the true pose. Detections get `fields`."""
    numbers = [number for number, id in enumerate(things, 1) if id in without_depth]
    located, truth = _shot([*things.values(), *room], pose, time, numbers, {})
    if given is not None:
        located = located._replace(pose=Pose(given, located.pose.world))
    masks = {id: truth == number for number, id in enumerate(things, 1)}
    ids = [id for id, mask in masks.items() if mask.sum() > SAMPLES]
    detections = [dataclasses.replace(_detection(masks[id], located), **fields) for id in ids]
    known = {
        "located": located,
        "detections": detections,
        "labels": label_cells(detections, truth.shape),
        "ids": ids,
        "places": place_detections(detections, located),
        "tracked_ids": ids,
    }
    return Observation(**dict.fromkeys(Observation._fields) | known)


def _shot(bodies, pose, time, without_depth, changes):
    (shot,) = film(Scene([*bodies, *_SHELL]), [pose], zoom=0.5)  # A cell is a pixel.
    depth = np.where(np.isin(shot.labels, without_depth), np.nan, shot.frame.depth)
    frame = dataclasses.replace(shot.frame, depth=depth, **changes).completed(0, 10, True)
    pose = Pose(pose, CoordinateFrame("map"))
    return LocatedFrame(frame, make_grid(frame), Moment(0, time, 0.1), pose, None), shot.labels


def _detection(mask, located):
    grid, cells = located.grid, np.ascontiguousarray(np.argwhere(mask)[:, ::-1], np.int32)
    points = grid.points[mask & grid.measured].astype(float)
    points = points[abs(points[:, 2] - np.median(points[:, 2])) < 0.1] if len(points) else points
    return Detection(
        mask=Mask.cropped(mask),
        cells=Mask.cropped(mask),
        area=len(cells),
        samples=cells[np.linspace(0, len(cells) - 1, SAMPLES).astype(int)],
        points=points,
        colors=np.zeros(points.shape, np.uint8),
        measured=len(points) / len(cells),
        quality=0.9,
        clarity=0.5,
        is_truncated=False,
        is_occluded=False,
        histogram=color_histogram(cells, grid.lab),
        thumbnail=None,
        color_samples=None,
        supports=Supports(located.pose.matrix[2, :3], np.empty(0)),
    )
