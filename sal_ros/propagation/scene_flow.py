"""Scene flow: 3D point pairs from optical flow and the depth of both frames."""

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.geometry.grid import Grid, grid_camera
from sal_ros.geometry.optical_flow import Flow


def point_pairs(flow: Flow, cells: np.ndarray, earlier: Grid, frame: Frame) -> np.ndarray:
    """Return the 2xNx3 points that Nx2 cells (x, y) show, in the earlier frame and in this one.

    Each is in its own camera's frame. A pair is NaN unless both depths are known.
    """
    assert frame.camera and frame.depth is not None
    camera, sources = grid_camera(frame.camera, earlier.stride), flow.sources_of(cells)
    x, y = np.clip(np.rint(sources).astype(int), 0, np.subtract(earlier.ignored.shape[::-1], 1)).T
    before = np.where(
        earlier.measured[y, x] & ~earlier.ignored[y, x], earlier.points[y, x, 2], np.nan
    )
    u, v = (earlier.stride * cells + earlier.stride // 2).T
    depths = np.array([before, frame.depth[v, u]])
    depths[:, np.isnan(depths).any(axis=0)] = np.nan
    return np.array([camera.rays(sources), camera.rays(cells)]) * depths[..., None]
