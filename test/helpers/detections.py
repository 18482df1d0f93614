"""Hand-made detections for a tracker and an object map: squares before a wall."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros import Camera, Frame
from sal_ros.appearance.lighting import ColorSamples
from sal_ros.config import TrackingConfig
from sal_ros.data.detection import HISTOGRAM_LENGTH, SAMPLES, THUMBNAIL_LENGTH, Detection, Mask, Roi
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.network_prediction import EMBEDDING_LENGTH
from sal_ros.data.stamps import Clock
from sal_ros.geometry.map_correction import Discrepancy, MapCorrection
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.geometry.twists import share_of
from sal_ros.mapping.object_map import ObjectMap
from sal_ros.preprocessing.grid_images import make_grid
from sal_ros.tracking.tracker import Tracker

HEIGHT, WIDTH = 120, 160  # so small that a cell is a pixel
CAMERA = Camera(150, 150, 79.5, 59.5)
WALL = 2.0  # metres
GREY = 128
RED, GREEN, BLUE = range(3)
MAP = CoordinateFrame("map")


@dataclass(frozen=True)
class Square:
    """By default it is one metre straight ahead, where a pixel is 6.7 mm."""

    x: int = 80  # of its middle
    y: int = 60
    side: int = 20
    depth: float = 1.0
    color: int = RED
    shape: float = 0.0  # Two thumbnails differ by as much as this does.
    quality: float = 0.9
    clarity: float = 0.5
    measured: float = 1.0
    is_truncated: bool = False
    person: float = 0.0
    contact: float = 0.0
    network_score: float | None = None
    background: float = 0.0
    kind: int | None = None  # Embeddings are alike within a kind, and unlike otherwise.

    @property
    def roi(self):
        return Roi(self.x - self.side // 2, self.y - self.side // 2, self.side, self.side)

    def detection(self, has_depth):
        mask = Mask(self.roi, np.ones((self.side, self.side), bool))
        cells = np.argwhere(mask.inside)[:, ::-1] + self.roi[:2]
        points = CAMERA.rays(cells) * self.depth if has_depth else np.empty((0, 3))
        points = points if self.measured else points[:0]
        samples = cells[np.linspace(0, len(cells) - 1, SAMPLES).round().astype(int)]
        return Detection(
            mask=mask,
            cells=mask,
            area=self.side**2,
            samples=np.ascontiguousarray(samples, np.int32),
            points=points,
            colors=np.zeros(points.shape, np.uint8),
            measured=self.measured * has_depth,
            quality=self.quality,
            clarity=self.clarity,
            is_truncated=self.is_truncated,
            is_occluded=False,
            histogram=np.eye(HISTOGRAM_LENGTH, dtype=np.float32)[self.color],
            thumbnail=self.shape * np.eye(THUMBNAIL_LENGTH)[0],
            color_samples=ColorSamples(
                np.full((SAMPLES, 3), GREY, np.uint8), np.full(3, GREY, np.uint8)
            ),
            person=self.person,
            contact=self.contact,
            network_score=self.network_score,
            background=self.background,
            embedding=None if self.kind is None else np.eye(EMBEDDING_LENGTH, dtype="f")[self.kind],
        )


def around(degrees=0.0, x=0.0, world=MAP):
    """The pose of a camera that has walked around the point a metre ahead, and then along x."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = np.array([x, 0, 1]) - matrix[:3, 2]
    return Pose(matrix, world)


class Rig:
    """A camera at 10 Hz, with its tracker and a map."""

    def __init__(self, has_depth=True, **settings):
        self.has_depth, self.config = has_depth, TrackingConfig(**settings)
        self.tracker, self.map = Tracker(itertools.count(1)), ObjectMap()
        self.pose = around() if has_depth else None
        self.keyframe = 1
        self.announced, self.retired, self.withdrawn = [], [], []
        self._clock, self._numbers = Clock(), itertools.count()

    def show(self, *squares, undetected=(), frames=1, pan=0.0):
        """Returns the squares' ids in the last frame. The image moves left by `pan` in each."""
        for _ in range(frames):
            located = self._located([*squares, *undetected], pan)
            self.tracker.advance(located)
            known = self.map.known_objects(self.tracker.ids, located, self.config)
            self.tracker.predict(located, known)
            detections = [square.detection(self.has_depth) for square in squares]
            changes = self.map.update(self.tracker.update(detections, self.config), self.config)
            self.tracker.rename(changes.new_ids)
            self.announced += changes.views
            self.retired += changes.retired
            self.withdrawn += changes.withdrawn
        return changes.ids

    def correct(self, actual, shares=None):
        """Move the camera to a pose, and each keyframe by its share; by default, merge worlds."""
        found = Discrepancy(self.pose, actual)
        motions = {
            id: share_of(found.motion, share, self.pose.position)
            for id, share in (shares or {0: 1}).items()
        }
        worlds = self.pose.world, actual.world
        self.map.correct(MapCorrection(*worlds, motions, found.length, is_merge=not shares))
        self.pose = actual

    @property
    def ids(self):
        """Each candidate's, with those that were merged into it."""
        return {candidate.id: candidate.merged for candidate in self.map.candidates()}

    def _located(self, squares, pan):
        depth = np.full((HEIGHT, WIDTH), WALL)
        for square in squares:
            depth[square.roi.slices] = square.depth
        frame = Frame(np.full((HEIGHT, WIDTH, 3), GREY, np.uint8), depth, CAMERA)
        frame = frame.completed(next(self._numbers), 10, self.has_depth)
        return LocatedFrame(
            frame,
            make_grid(frame),
            self._clock.tick(frame.stamp_ns, 10),
            self.pose,
            np.array([[1.0, 0, -pan], [0, 1, 0]]),
            self.keyframe,
        )
