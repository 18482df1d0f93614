"""Open3D: the dominant plane removed by RANSAC, and the rest clustered by DBSCAN."""

import time
from typing import Any

import numpy as np
import open3d
from scipy.spatial import KDTree

from benchmarks.peers.clouds import FrameCloud, Labelling
from sal_ros import Frame

VOXEL = 0.005  # metres
PLANE_THICKNESS = 0.01  # metres to either side
PLANE_ITERATIONS = 200
CLUSTER_GAP = 0.01  # metres
CLUSTER_POINTS = 5


def plane_clusters(frame: Frame) -> Labelling:
    """Label a frame with the clusters that remain when the dominant plane is removed."""
    cloud = FrameCloud(frame)
    points = _as_open3d(cloud.points)
    start = time.perf_counter()
    voxels = points.voxel_down_sample(VOXEL)
    _, in_plane = _fit_plane(voxels)
    rest = voxels.select_by_index(in_plane, invert=True)
    clusters = rest.cluster_dbscan(CLUSTER_GAP, CLUSTER_POINTS)
    seconds = time.perf_counter() - start

    _, nearest = KDTree(rest.points).query(cloud.points, distance_upper_bound=VOXEL)
    segments = np.append(np.asarray(clusters) + 1, 0)[nearest]
    return Labelling(cloud.objects(segments), seconds)


def in_dominant_plane(points: np.ndarray) -> np.ndarray:
    """Return which of the Nx3 points lie in the plane that RANSAC finds."""
    plane, _ = _fit_plane(_as_open3d(points).voxel_down_sample(VOXEL))
    return np.abs(points @ plane[:3] + plane[3]) < PLANE_THICKNESS


def _fit_plane(cloud: Any) -> tuple[np.ndarray, list[int]]:
    open3d.utility.random.seed(0)
    return cloud.segment_plane(PLANE_THICKNESS, 3, PLANE_ITERATIONS)


def _as_open3d(points: np.ndarray) -> Any:
    return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points.astype(float)))
