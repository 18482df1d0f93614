"""Places an object without depth, where the rays towards it from known poses meet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import Detection
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.geometry.box import Box


class TriangulationRules(NamedTuple):
    """Thresholds for triangulating an object. Angles are in radians."""

    spacing: float = 0.02  # between a ray and the last one that was kept
    most_rays: int = 24
    fewest_rays: int = 4
    least_parallax: float = 0.06  # the rays' deviation from their mean direction
    pose_error: float = 0.01  # A ray may miss the centre by this angle, plus `miss_share`.
    miss_share: float = 0.5  # share of the object's angular radius
    least_agreeing: float = 0.7  # share of the rays; with fewer, it has moved or is several objects


TRIANGULATION = TriangulationRules()


class Ray(NamedTuple):
    """The line of sight to an object in one frame, in world coordinates."""

    origin: np.ndarray
    direction: np.ndarray  # to the middle of the mask's 2D box
    up: np.ndarray  # the direction of the image's top
    size: np.ndarray  # the width and height of the 2D box, at a distance of one metre


@dataclass(frozen=True)
class Bearings:
    """The rays towards one object, and the box that was triangulated from them."""

    world: str = ""
    rays: tuple[Ray, ...] = ()
    box: Box | None = None  # rough, and as deep as it is wide

    def with_sighting(self, detection: Detection, located: LocatedFrame) -> "Bearings":
        """Return the bearings with the detection's ray added, if that ray tells anything new."""
        pose, camera = located.pose, located.frame.camera
        if not (pose and camera) or detection.is_truncated:
            return self
        x, y, width, height = detection.mask.roi
        left, right, top, bottom = (x - 0.5, x + width - 0.5, y - 0.5, y + height - 0.5)
        u, v = (left + right) / 2, (top + bottom) / 2
        rays = camera.rays(np.array([(u, v), (left, v), (right, v), (u, top), (u, bottom)]))
        rays = rays / np.linalg.norm(rays, axis=1, keepdims=True) @ pose.matrix[:3, :3].T
        size = np.linalg.norm(rays[1::2] - rays[2::2], axis=1)
        new = Ray(pose.position, rays[0], -pose.matrix[:3, 1], size)
        if pose.world.name != self.world:
            return Bearings(pose.world.name, (new,))
        if self.box and not _hits([new], self.box.center)[0] and len(self.rays) == 0:
            return Bearings(self.world, (new,))  # An earlier visit saw it elsewhere.
        if self.rays and np.linalg.norm(new.direction - self.rays[-1].direction) < (
            TRIANGULATION.spacing
        ):
            return self
        kept = (*self.rays, new)
        if len(kept) > TRIANGULATION.most_rays:
            kept = kept[::-2][::-1]
        if self.box and not _hits(kept[-TRIANGULATION.fewest_rays :], self.box.center).any():
            return Bearings(self.world, kept[-1:])  # It has been moved.
        return Bearings(self.world, kept, _triangulate(kept, self.world) or self.box)


NO_BEARINGS = Bearings()


def _hits(rays: Sequence[Ray], point: np.ndarray) -> np.ndarray:
    origins, directions, _, sizes = map(np.array, zip(*rays, strict=True))
    towards = (point - origins) / np.linalg.norm(point - origins, axis=1, keepdims=True)
    allowed = TRIANGULATION.pose_error + TRIANGULATION.miss_share * sizes.mean(axis=1) / 2
    return np.linalg.norm(towards - directions, axis=1) < allowed


def _triangulate(rays: tuple[Ray, ...], world: str) -> Box | None:
    rules, agrees = TRIANGULATION, np.ones(len(rays), bool)
    origins, directions, ups, sizes = map(np.array, zip(*rays, strict=True))
    across = np.eye(3) - directions[:, :, None] * directions[:, None]
    for _ in range(2):  # The second round is without the rays that miss.
        parallax = np.linalg.norm(directions[agrees].std(axis=0))
        if agrees.sum() < rules.fewest_rays or parallax < rules.least_parallax:
            return None
        pulls = np.einsum("nij,nj->i", across[agrees], origins[agrees])
        center = np.linalg.solve(across[agrees].sum(axis=0), pulls)
        agrees = _hits(rays, center)
        if agrees.mean() < rules.least_agreeing:
            return None
    distances = np.linalg.norm(center - origins, axis=1, keepdims=True)
    # A camera that turns on the spot has rays that meet in itself.
    if np.linalg.norm(origins.std(axis=0)) < rules.least_parallax * np.median(distances) / 2:
        return None
    width, height = np.median((sizes * distances)[agrees], axis=0)
    return Box(world, center, _upright_axes(ups.mean(axis=0)), np.array([width, width, height]))


def _upright_axes(up: np.ndarray) -> np.ndarray:
    """Return the world's axes, reordered so that z is the one nearest to `up`."""
    axis = int(np.abs(up).argmax())
    return np.roll(np.eye(3), 2 - axis, axis=1) * (1, np.sign(up[axis]), np.sign(up[axis]))
