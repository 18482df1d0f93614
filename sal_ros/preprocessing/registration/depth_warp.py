"""A way from the depth image's pixels to the colour image's."""

import dataclasses
from typing import NamedTuple

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.preprocessing.registration.edges import PIVOT_DEPTH
from sal_ros.runtime.kernel import kernel


class DepthWarp(NamedTuple):
    """In pixels. The zoom is about the image's middle."""

    right: float = 0.0
    down: float = 0.0
    zoom: float = 1.0
    parallax: float = 0.0  # further to the right, for each 1/m by which a point is nearer

    def applied_to(self, frame: Frame) -> Frame:
        """Depth that needs a zoom came through a lens of its own, to which the intrinsics and
        poses may well belong. They are zoomed along, so that its points stay where they are.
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
    """Each pixel is drawn as wide as the zoom makes it, and the nearer of two wins."""
    height, width = depth.shape
    warped, far = np.full_like(depth, np.nan), np.float32(np.inf)
    line = np.empty(width + 4, np.float32)  # The two more at each end take what falls outside.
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
