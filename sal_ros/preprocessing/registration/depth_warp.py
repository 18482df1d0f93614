"""Defines the warp that registers a depth image to its colour image."""

import dataclasses
from typing import NamedTuple

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.preprocessing.registration.edges import PIVOT_DEPTH
from sal_ros.runtime.kernel import kernel


class DepthWarp(NamedTuple):
    """A shift in pixels, a zoom about the image centre, and a parallax that register depth."""

    right: float = 0.0
    down: float = 0.0
    zoom: float = 1.0
    parallax: float = 0.0  # extra pixels to the right for each 1/m by which a point is nearer

    def applied_to(self, frame: Frame) -> Frame:
        """Return the frame with its depth warped.

        Depth that needs a zoom came through its own lens, to which the intrinsics and poses may
        well belong. The intrinsics are therefore zoomed too, so that the 3D points stay in place.
        """
        if self == NO_WARP or frame.depth is None or frame.camera is None:
            return frame
        camera = frame.camera
        middle_y, middle_x = ((side - 1) / 2 for side in frame.depth.shape)
        left = middle_x * (1 - self.zoom) + self.right - self.parallax / PIVOT_DEPTH
        top = middle_y * (1 - self.zoom) + self.down
        if self.zoom != 1:
            camera = dataclasses.replace(
                camera,
                fx=self.zoom * camera.fx,
                fy=self.zoom * camera.fy,
                cx=self.zoom * camera.cx + left,
                cy=self.zoom * camera.cy + top,
            )
        return frame.with_depth(_warped(frame.depth, left, top, self.zoom, self.parallax), camera)


NO_WARP = DepthWarp()


@kernel
def _warped(depth: np.ndarray, left: float, top: float, zoom: float, parallax: float) -> np.ndarray:
    """Warp HxW depth in metres. Each pixel is as wide as the zoom, and the nearer of two wins."""
    height, width = depth.shape
    warped, far = np.full_like(depth, np.nan), np.float32(np.inf)
    # Two extra entries at each end catch what falls outside.
    line = np.empty(width + 4, np.float32)
    places, counts = np.empty((2, width), np.uint32)
    for v in range(height):
        y = round((v - top) / zoom)
        if not 0 <= y < height:
            continue
        row, line[:] = depth[y], far
        for x in range(width):  # This is vector code, and the next loop has no branch.
            start = zoom * (x - 0.5) + left + parallax / row[x] + 3 if row[x] > 0 else -1.0
            start = min(max(start, 0.0), width + 2.0)
            places[x], counts[x] = np.int32(start), np.int32(start + zoom + 0.05) - np.int32(start)
        for x in range(width):
            first, second = places[x], places[x] + np.uint32(1)
            line[first] = min(line[first], row[x] if counts[x] > 0 else far)
            line[second] = min(line[second], row[x] if counts[x] > 1 else far)
        for u in range(width):
            warped[v, u] = line[u + 2] if line[u + 2] < far else np.nan
    return warped
