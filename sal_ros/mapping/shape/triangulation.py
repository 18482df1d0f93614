"""Places an object without depth, where the rays towards it from known poses meet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import Detection
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.geometry.box import Box, transform


class TriangulationRules(NamedTuple):
    """Thresholds for triangulating an object. Angles are in radians."""

    pose_error: float = 0.01  # the error of a ray's direction
    most_rays: int = 24
    fewest_rays: int = 4  # So many rays place an object, or show that it has left its place.
    least_parallax: float = 0.06  # the rays' deviation from their mean direction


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
        turn = np.linalg.norm(new.direction - self.rays[-1].direction) if self.rays else np.inf
        if turn < 2 * TRIANGULATION.pose_error:  # The errors of the two rays may explain that much.
            return self
        kept = (*self.rays, new)
        if len(kept) > TRIANGULATION.most_rays:
            kept = kept[::-2][::-1]
        if self.box and not _hits(kept[-TRIANGULATION.fewest_rays :], self.box.center).any():
            return Bearings(self.world, kept[-1:])  # It has been moved.
        return Bearings(self.world, kept, _triangulate(kept, self.world) or self.box)

    def moved(self, motion: np.ndarray, world_name: str) -> "Bearings":
        """Return the rays and the box moved by a 4x4 motion into the world of that name."""
        rotation = motion[:3, :3]
        rays = tuple(
            Ray(transform(motion, origin), rotation @ direction, rotation @ up, size)
            for origin, direction, up, size in self.rays
        )
        return Bearings(world_name, rays, self.box and self.box.transformed(motion, world_name))


NO_BEARINGS = Bearings()


def _hits(rays: Sequence[Ray], point: np.ndarray) -> np.ndarray:
    """Return a mask of the rays for which the point lies in the circle that fits their 2D box."""
    origins, directions, _, sizes = map(np.array, zip(*rays, strict=True))
    towards = (point - origins) / np.linalg.norm(point - origins, axis=1, keepdims=True)
    allowed = np.maximum(sizes.min(axis=1) / 2, TRIANGULATION.pose_error)
    return np.linalg.norm(towards - directions, axis=1) < allowed


def _triangulate(rays: tuple[Ray, ...], world: str) -> Box | None:
    """Return a box where enough of the rays meet, or None if they meet nowhere."""
    rules, agrees = TRIANGULATION, np.ones(len(rays), bool)
    if len(rays) < rules.fewest_rays:
        return None
    origins, directions, ups, sizes = map(np.array, zip(*rays, strict=True))
    across = np.eye(3) - directions[:, :, None] * directions[:, None]
    for _ in range(2):  # The second round is without the rays that miss.
        if np.linalg.norm(directions[agrees].std(axis=0)) < rules.least_parallax:
            return None
        pulls = np.einsum("nij,nj->i", across[agrees], origins[agrees])
        center = np.linalg.solve(across[agrees].sum(axis=0), pulls)
        agrees = _hits(rays, center)
        if agrees.sum() < rules.fewest_rays:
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
