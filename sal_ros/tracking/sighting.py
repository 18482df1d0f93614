"""One object in one frame, described for comparison with tracks."""

from typing import NamedTuple

import numpy as np

from sal_ros.box import FEWEST_POINTS, transform
from sal_ros.kernel import kernel
from sal_ros.proposals.footprints import Footprint
from sal_ros.proposals.selection import Selection
from sal_ros.segmentation.grid import Grid
from sal_ros.tracking.appearance import color_signature, sharpness, sketch
from sal_ros.tracking.motion import Viewpoint

MARKS = 48  # points that stand for a mask when it is carried to another frame
CUT_OFF = 0.2  # of `shape.SHAPE`, from which an object counts as leaving the image


class Place(NamedTuple):
    """Where a sighting lies in the world. Metres."""

    world_frame: str
    marks: np.ndarray  # MARKSx3
    center: np.ndarray
    radius: float  # of a disc with the area that the camera saw
    eye: np.ndarray  # the camera's position

    def transformed(self, motion: np.ndarray, world_frame: str) -> "Place":
        marks, center, eye = (
            transform(motion, each) for each in (self.marks, self.center, self.eye)
        )
        return Place(world_frame, marks, center, self.radius, eye)


class Sighting(NamedTuple):
    number: int  # its value in `Selection.cells`
    footprint: Footprint
    quality: float  # from this frame alone
    clarity: float  # from 0 to 1: large, sharp, and neither cut off nor hidden
    is_cut_off: bool
    signature: np.ndarray
    sketch: np.ndarray
    marks: np.ndarray  # MARKSx2 cells
    place: Place | None  # None without depth


def describe_objects(
    selection: Selection, qualities: np.ndarray, viewpoint: Viewpoint | None
) -> list[Sighting]:
    """`qualities` holds the whole ranking's, from before tracks had a say."""
    grid = selection.segmentation.grid
    measures = selection.ranking.measures[selection.chosen]
    size = np.minimum(measures["area"] / (0.05 * grid.measured.size), 1) ** 0.3
    whole = np.exp(-1.5 * measures["cut_off"]) * (1 - measures["outer_behind"]) ** 2
    rows = zip(qualities[selection.chosen].tolist(), size * whole, measures["cut_off"], strict=True)
    sightings = []
    for index, (quality, plainness, cut_off) in enumerate(rows):
        footprint = selection.footprints[index]
        marks, crispness, signature, tiny = _looks(footprint.cells, grid.lab)
        sightings.append(
            Sighting(
                index + 1,
                footprint,
                quality,
                clarity=plainness * crispness**0.5,
                is_cut_off=cut_off > CUT_OFF,
                signature=signature,
                sketch=tiny,
                marks=marks,
                place=_place(footprint, marks, grid, viewpoint) if viewpoint else None,
            )
        )
    return sightings


@kernel
def _looks(cells: np.ndarray, lab: np.ndarray) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    marks = np.empty((MARKS, 2), np.int32)
    for mark in range(MARKS):
        for axis in range(2):
            marks[mark, axis] = cells[mark * len(cells) // MARKS, axis]
    return marks, sharpness(cells, lab), color_signature(cells, lab), sketch(cells, lab)


def _place(
    footprint: Footprint, marks: np.ndarray, grid: Grid, viewpoint: Viewpoint
) -> Place | None:
    if len(footprint.points) < FEWEST_POINTS:
        return None
    camera, pose = viewpoint.camera, viewpoint.pose
    points, center, depth = _lift(marks, camera.rays(marks), grid.points, footprint.points, pose)
    radius = depth * (footprint.area / (np.pi * camera.fx * camera.fy)) ** 0.5
    return Place(viewpoint.world_frame, points, center, radius, pose[:3, 3])


@kernel
def _lift(
    cells: np.ndarray, rays: np.ndarray, image: np.ndarray, own: np.ndarray, pose: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Cells as world points, with their mean and the object's mean depth.

    A cell whose depth is missing or outside that of the object's `own` points takes their mean.
    """
    near, far, mean = own[:, 2].min(), own[:, 2].max(), own[:, 2].mean()
    points, center = np.empty((len(cells), 3)), np.zeros(3)
    for index, (x, y) in enumerate(cells):
        z = image[y, x, 2] if near <= image[y, x, 2] <= far else mean
        for axis in range(3):
            turned = pose[axis, 0] * rays[index, 0] + pose[axis, 1] * rays[index, 1] + pose[axis, 2]
            points[index, axis] = z * turned + pose[axis, 3]
            center[axis] += points[index, axis] / len(cells)
    return points, center, mean
