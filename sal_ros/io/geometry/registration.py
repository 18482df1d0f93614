"""Registers depth images to the pixels of the colour image."""

import functools

import cv2
import numpy as np

from sal_ros.errors import InputError
from sal_ros.geometry.camera import Camera
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.runtime.kernel import kernel

SAME_INTRINSICS = 0.004  # the share of the image's width by which equal intrinsics may differ
SAME_ASPECT = 0.02


def has_proportions(image: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Return whether an image has about the aspect ratio of an array of this shape."""
    return abs(image.shape[1] / image.shape[0] * shape[0] / shape[1] - 1) <= SAME_ASPECT


def resize_registered(depth: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize registered depth to the colour image's `shape`, refusing another aspect ratio."""
    (height, width), (own_height, own_width) = shape[:2], depth.shape
    if not has_proportions(depth, shape):
        raise InputError(
            f"The depth image is {own_width}x{own_height} and the colour image {width}x{height}, "
            "so they cannot be registered. Use depth that is aligned to the colour image."
        )
    if depth.shape == (height, width):
        return depth
    return cv2.resize(depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def same_intrinsics(color: Calibration, depth: Calibration) -> bool:
    """Return whether two calibrations describe one camera, perhaps at two resolutions."""
    zoom = color.size[0] / depth.size[0] if color.size and depth.size else 1
    difference = np.abs(color.camera.matrix - depth.camera.scaled(zoom).matrix).max()
    return bool(difference <= max(SAME_INTRINSICS * 2 * color.camera.cx, zoom))


def register(
    depth: np.ndarray,
    depth_camera: Camera,
    to_color: np.ndarray,
    camera: Camera,
    shape: tuple[int, ...],
) -> np.ndarray:
    """Reproject depth in metres into `camera`'s image of `shape`, with infinity in the holes.

    `to_color` is the 4x4 transform from the depth camera's frame to that of `camera`.
    """
    # The points are 3xN and keep their holes as NaN, since picking out the others takes longer.
    motion = to_color[:3].astype(np.float32)
    points = motion[:, :3] @ _known_rays(depth_camera, *depth.shape)
    with np.errstate(all="ignore"):
        points *= np.where((depth > 0) & (depth < np.inf), depth, np.float32(np.nan)).ravel()
        points += motion[:, 3:]
        np.copyto(points[2], np.nan, where=points[2] <= 0)
        pixels = camera.project(points.T).astype(np.float32, copy=False)
    # Each point covers as many pixels as its own pixel did, so that surfaces stay closed.
    footprint = 1.05 * max(camera.fx / depth_camera.fx, camera.fy / depth_camera.fy, 1)
    return _splat(pixels, points[2], footprint / 2, *shape[:2])


@functools.lru_cache(maxsize=2)
def _known_rays(camera: Camera, height: int, width: int) -> np.ndarray:
    """Return each pixel's ray as 3xN, with NaN in corners that the lens model does not reach."""
    rays = camera.ray_image(height, width).reshape(-1, 3)
    rays[np.isnan(camera.project(rays)[:, 0])] = np.nan
    return rays.T.copy()


@kernel
def _splat(
    pixels: np.ndarray, depths: np.ndarray, reach: float, height: int, width: int
) -> np.ndarray:
    """Draw N `depths` in metres at Nx2 `pixels` (x, y) into a float32 image.

    Each pixel takes the nearest depth among the points within `reach` pixels, or else infinity.
    """
    image = np.full((height, width), np.inf, np.float32)
    for index, z in enumerate(depths):
        u, v = pixels[index, 0], pixels[index, 1]
        if -reach < u < width + reach and -reach < v < height + reach:
            for y in range(max(int(np.ceil(v - reach)), 0), min(int(v + reach) + 1, height)):
                for x in range(max(int(np.ceil(u - reach)), 0), min(int(u + reach) + 1, width)):
                    image[y, x] = min(image[y, x], z)
    return image
