"""What passes between the per-frame stages and tracking: detections, and predicted masks.

All of it is plain data, which says nothing of how it was found.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.appearance.lighting import ColorSamples
from sal_ros.geometry.box import Box, Supports, fit_box
from sal_ros.runtime.kernel import kernel

SAMPLES = 48  # points that stand for a mask when it is predicted in another frame
HISTOGRAM_LENGTH = 196
THUMBNAIL_LENGTH = 33


class Roi(NamedTuple):
    """A 2D box in an image: its top left corner and its size, in pixels or grid cells."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """The rows and columns of the box, so that `image[roi.slices]` is the crop."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


class Mask(NamedTuple):
    """A boolean mask that is stored only within its bounding box."""

    roi: Roi
    inside: np.ndarray  # boolean, the size of `roi`

    @classmethod
    def cropped(cls, window: np.ndarray, x: int = 0, y: int = 0) -> "Mask":
        """Make a tight mask from a boolean window whose corner lies at (x, y) in the image."""
        tight = Roi(*cv2.boundingRect(window.view(np.uint8)))
        return cls(Roi(x + tight.x, y + tight.y, tight.width, tight.height), window[tight.slices])

    @classmethod
    def of_label(cls, labels: np.ndarray, label: int, window: Roi) -> "Mask":
        """Make a tight mask of one label of an int32 image, within a window that may overhang."""
        x, y, inside = _cut_out(labels, label, *window)
        return cls(Roi(x, y, *inside.shape[::-1]), inside)


@kernel
def _cut_out(
    labels: np.ndarray, label: int, x: int, y: int, width: int, height: int
) -> tuple[int, int, np.ndarray]:
    """Return the corner (x, y) of a label's bounding box within a window, and its mask there."""
    height, width = labels[y : y + height, x : x + width].shape
    inside, columns = np.empty((height, width), np.bool_), np.zeros(width, np.bool_)
    top, bottom, left, right = height, 0, width, 0
    for row in range(height):
        line, count = labels[y + row, x:], 0
        for column in range(width):
            inside[row, column] = is_own = line[column] == np.int32(label)
            columns[column] |= is_own
            count += is_own
        if count:
            top, bottom = min(top, row), row + 1
    for column in range(width):
        if columns[column]:
            left, right = min(left, column), column + 1
    return x + min(left, right), y + min(top, bottom), inside[top:bottom, left:right]


@dataclass(frozen=True, eq=False)
class Detection:
    """One object in one frame. A frame's detections don't overlap."""

    mask: Mask  # in the frame's pixels
    cells: Mask  # on the grid
    area: int  # cells
    samples: np.ndarray  # SAMPLESx2 int32 cells (x, y), spread evenly over the mask
    points: np.ndarray  # Nx3 metres in the camera's frame; none without depth
    colors: np.ndarray  # Nx3 RGB uint8, of `points`
    measured: float  # the share of its cells that have trustworthy depth
    quality: float  # from 0 to 1: how well the mask should fit one object, by this frame alone
    clarity: float  # from 0 to 1: large, sharp, and neither truncated nor occluded
    is_truncated: bool  # by the image's rim or the ignore mask
    is_occluded: bool  # Something stands in front of much of its outline.
    histogram: np.ndarray  # float32 colour histogram; a dot product gives the similarity of two
    thumbnail: np.ndarray  # descriptor of shape and shading, compared by Euclidean distance
    color_samples: ColorSamples
    supports: Supports | None = None  # the planes that it may stand on, in the camera's frame
    person: float = 0.0  # the share of the mask that seems to be on a person
    contact: float = 0.0  # the share of the outline that lies beside a person
    # From 0 to 1: how well it fits a good mask of the pretrained networks, if they have seen it.
    network_score: float | None = None
    background: float = 0.0  # the share of the mask that those networks take for no object
    part: float = 0.0  # from 0 to 1: how far they take it for a part of a larger object
    embedding: np.ndarray | None = None  # unit vector from the pretrained networks

    def box_in(self, frame_id: str) -> Box | None:
        """Fit a box to the points. `frame_id` is the name of the camera's frame."""
        return fit_box(self.points, frame_id, self.supports)


def label_cells(detections: list[Detection], shape: tuple[int, ...]) -> np.ndarray:
    """Return a uint16 image of the grid with each cell's detection, from 1; 0 for none."""
    labels = np.zeros(shape, np.uint16)
    for number, detection in enumerate(detections, 1):
        labels[detection.cells.roi.slices][detection.cells.inside] = number
    return labels


class PredictedMasks(NamedTuple):
    """Where known objects should appear in a frame, one to a row."""

    cells: np.ndarray  # N x SAMPLES: the flat index of each sample's cell; -1 if out of sight
    areas: np.ndarray  # the cells that each should cover
    confidences: np.ndarray  # each object's score, whether it is confirmed or not
    propagated: np.ndarray | None  # the last frame's `label_cells`, moved along with the image

    def overlaps(self, regions: np.ndarray, sets: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """Return the IoU of each predicted mask with each set of regions, as predictions x sets.

        `regions` labels the grid, `sets` is a sets x regions mask, and `areas` has the number of
        cells in each set.
        """
        hits = np.where(self.cells >= 0, regions.ravel()[self.cells].astype(np.int32), -1)
        return _overlaps(hits, self.areas, sets.T.copy(), np.array(areas, float))


@kernel
def _overlaps(
    hits: np.ndarray, expected: np.ndarray, sets: np.ndarray, areas: np.ndarray
) -> np.ndarray:
    """Return the IoUs as predictions x sets, given each sample's region in N x SAMPLES `hits`.

    `sets` is regions x sets, so that the loop that adds a sample to its sets is vectorised.
    """
    ious, inside = np.zeros((len(hits), len(areas))), np.empty(len(areas), np.int32)
    for row in range(len(hits)):
        inside[:] = visible = 0
        for region in hits[row]:
            if region >= 0:
                visible += 1
                for index in range(len(areas)):
                    inside[index] += sets[np.uint32(region), index]
        for index in range(len(areas) if visible else 0):
            shared = min(expected[row] * inside[index] / visible, areas[index])
            ious[row, index] = shared / (expected[row] + areas[index] - shared)
    return ious
