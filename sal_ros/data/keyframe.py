"""Keyframes, the edges between them, and the small picture of the scene that each one keeps."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.footprint import Footprint
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.grid import Grid
from sal_ros.geometry.poses import Pose

NO_KEYFRAME = 0  # in place of a keyframe's id
ENDED_PATH = 0  # the `Keyframe.path` of one that no running camera has taken
DEPTH_STRIDE, NORMAL_STRIDE = 2, 4  # cells between the stored values
THUMBNAIL_SIZE = (8, 6)
JPEG_QUALITY = 90


class Scene(NamedTuple):
    """Colour and depth on the grid, from a frame or from a keyframe's picture."""

    camera: Camera  # the intrinsics in cells
    color: np.ndarray  # RGB uint8
    # float32 metres, or 0 if unknown. At a hidden cell, it only says that the way there was free.
    depth: np.ndarray
    hidden: np.ndarray  # true where the picture shows nothing
    noise: np.float32  # as in `Grid`
    has_color: bool = True  # Those from a `map.json` are grey.
    # Without a depth sensor: the depth of the feature nearest to each cell, or 0 if unknown.
    rough_depth: np.ndarray | None = None

    @classmethod
    def of(cls, grid: Grid, camera: Camera) -> "Scene":
        """Return what a frame's grid shows."""
        depth = cv2.extractChannel(grid.points, 2) * (grid.measured & ~grid.ignored)
        return cls(camera, grid.color, depth, grid.ignored, grid.noise)

    @property
    def best_depth(self) -> np.ndarray:
        """The measured depth or, without a sensor, the rough depth of what is not hidden."""
        return self.depth if self.rough_depth is None else self.rough_depth * ~self.hidden

    @property
    def points(self) -> np.ndarray:
        """The hxwx3 points in the camera's frame, which are zero where there is no depth."""
        return self.camera.ray_image(*self.depth.shape) * self.depth[..., None]

    def without(self, hidden: np.ndarray) -> "Scene":
        """Return the scene with no colour and no depth under a mask of any resolution."""
        size = self.depth.shape[::-1]
        shares = cv2.resize(hidden.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        # The margin covers what registration and the reduction to cells have mixed in.
        cells = cv2.dilate((shares > 0).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        hidden = cells | self.hidden
        return self._replace(
            color=_filled(self.color, hidden), depth=self.depth * ~cells, hidden=hidden
        )


@dataclass(frozen=True, eq=False)
class Picture:
    """A compressed `Scene`, with the normals that ICP needs. It takes about 40 kB."""

    camera: Camera
    noise: float
    has_color: bool
    color: bytes  # JPEG
    depth: bytes  # PNG, in millimetres
    normals: bytes  # PNG; empty if the depth is rough
    hidden: bytes  # PNG
    thumbnail: np.ndarray  # from `thumbnail_of`

    @classmethod
    def of(cls, scene: Scene, normals: np.ndarray) -> "Picture":
        """Compress a scene and the normals of every `NORMAL_STRIDE`-th cell."""
        color = _filled(scene.color, scene.hidden)
        is_rough = scene.rough_depth is not None
        _, jpeg = cv2.imencode(".jpg", color[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        return cls(
            scene.camera,
            float(scene.noise),
            scene.has_color,
            jpeg.tobytes(),
            _depth_png(scene.best_depth),
            b"" if is_rough else _normals_png(scene, normals),
            _png(scene.hidden.view(np.uint8)),
            thumbnail_of(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)),
        )

    def scene(self) -> Scene:
        """Decompress the colour and the depth."""
        hidden = _decoded(self.hidden) > 0
        color = _filled(cv2.cvtColor(_decoded(self.color), cv2.COLOR_BGR2RGB), hidden)
        depth = _decoded(self.depth).repeat(DEPTH_STRIDE, 0).repeat(DEPTH_STRIDE, 1)
        metres = depth[: hidden.shape[0], : hidden.shape[1]] * np.float32(0.001)
        scene = Scene(self.camera, color, metres, hidden, np.float32(self.noise), self.has_color)
        return scene._replace(depth=0 * metres, rough_depth=metres) if self.is_rough else scene

    @property
    def is_rough(self) -> bool:
        """True if the picture was taken without a depth sensor."""
        return not self.normals

    def with_rough_depth(self, depth: np.ndarray, camera: Camera) -> "Picture":
        """Return the picture with better estimates of its rough depth and its intrinsics."""
        is_shown = _decoded(self.hidden) == 0
        return dataclasses.replace(self, depth=_depth_png(depth * is_shown), camera=camera)

    def scaled(self, factor: float) -> "Picture":
        """Return the picture with its depth multiplied by a factor."""
        millimetres = cv2.multiply(_decoded(self.depth), np.array([factor]))
        return dataclasses.replace(self, depth=_png(millimetres))

    def unit_normals(self) -> np.ndarray:
        """Decompress the normals, which are zero where there is no usable point."""
        return _decoded(self.normals).view(np.int8) / np.float32(127)

    def without(self, hidden: np.ndarray) -> "Picture | None":
        """Return the picture blanked under a mask of any resolution; None if nothing is left."""
        scene = self.scene().without(hidden)
        normals = np.empty(0) if self.is_rough else self.unit_normals()
        return None if scene.hidden.all() else Picture.of(scene, normals)


@dataclass(eq=False)
class Keyframe:
    """A place that a camera has been at, and what it saw there. Objects hang on keyframes."""

    id: int  # from 1, rising with time
    visit: int  # from 1
    stamp_ns: int
    camera_name: str
    pose: Pose
    picture: Picture | None = None  # None if nothing of it may be kept
    path: int = ENDED_PATH  # the number of the running camera that took it
    time: float = 0.0  # seconds as in `Moment.time`, in its own visit
    dynamic_share: float = 0.0  # of the image, taken up by things that passed
    mount: np.ndarray | None = None  # as in `Frame`
    footprint: Footprint = dataclasses.field(default_factory=Footprint)

    def copy(self) -> "Keyframe":
        """Return a copy that belongs to no running camera."""
        return dataclasses.replace(self, path=ENDED_PATH)


class Edge(NamedTuple):
    """Two keyframes whose relative pose is known, from odometry, given poses or a loop closure."""

    first: int
    second: int
    length: float  # metres of path; the variance of the relative pose is taken to grow with it


def thumbnail_of(grey: np.ndarray) -> np.ndarray:
    """Return a global descriptor of unit length. The dot product of two is their similarity."""
    tiny = cv2.resize(grey, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
    centered = tiny.ravel() - tiny.mean()
    return centered / (np.linalg.norm(centered) + 1e-9)


def _filled(color: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Paint hidden cells in the mean colour, which leaves the exposure much as it was."""
    if not hidden.any():
        return color
    filled = color.copy()
    filled[hidden] = cv2.mean(color, (~hidden).view(np.uint8))[:3]
    return filled


def _depth_png(depth: np.ndarray) -> bytes:
    metres = depth[::DEPTH_STRIDE, ::DEPTH_STRIDE]
    return _png(np.where(metres < 65.5, np.rint(1000 * metres), 0).astype(np.uint16))


def _normals_png(scene: Scene, normals: np.ndarray) -> bytes:
    # A normal is computed from the cells around its own.
    reach = np.ones((2 * NORMAL_STRIDE + 1,) * 2, np.uint8)
    is_usable = (cv2.dilate(scene.hidden.view(np.uint8), reach) == 0) & (scene.depth > 0)
    normals = normals * is_usable[::NORMAL_STRIDE, ::NORMAL_STRIDE, None]
    return _png(np.rint(127 * normals).astype(np.int8).view(np.uint8))


def _png(image: np.ndarray) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def _decoded(content: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED))
