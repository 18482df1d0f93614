"""Turns candidates' point clouds into meshes with Open3D, which no per-frame code imports."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import open3d

from sal_ros.errors import InputError
from sal_ros.io.native_paths import utf8_alias

FEWEST_POINTS = 50
NEIGHBOURS = 16
POISSON_DEPTH = 6  # 64 cells a side, about the clouds' own resolution
# Mesh vertices farther than this many point spacings from the cloud were never seen.
SUPPORTED_SPACINGS = 3.0


def mesh_cloud(source: Path) -> Any:
    """Return an Open3D mesh of the cloud in a PLY file, or None if the cloud is too sparse."""
    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        with utf8_alias(source) as name:
            cloud = open3d.io.read_point_cloud(name)
        if len(cloud.points) < FEWEST_POINTS:
            return None
        center = cloud.get_center()  # Poisson reconstruction works in float32.
        cloud, _ = cloud.translate(-center).remove_statistical_outlier(NEIGHBOURS, std_ratio=2.0)
        cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(2 * NEIGHBOURS))
        cloud.orient_normals_towards_camera_location(cloud.get_center())
        cloud.normals = open3d.utility.Vector3dVector(-np.asarray(cloud.normals))
        mesh, _ = open3d.geometry.TriangleMesh.create_from_point_cloud_poisson(
            cloud, POISSON_DEPTH, n_threads=1
        )
        distances = np.asarray(
            open3d.geometry.PointCloud(mesh.vertices).compute_point_cloud_distance(cloud)
        )
        mesh.remove_vertices_by_mask(
            distances > SUPPORTED_SPACINGS * np.mean(cloud.compute_nearest_neighbor_distance())
        )
    return mesh.compute_vertex_normals().translate(center) if mesh.has_triangles() else None


def encode_mesh(mesh: Any) -> bytes:
    """Return an Open3D mesh as the bytes of a PLY file."""
    with tempfile.NamedTemporaryFile(suffix=".ply") as file:
        if not open3d.io.write_triangle_mesh(file.name, mesh):
            raise InputError(f"Cannot write {file.name}. Set TMPDIR to a disk with free space.")
        return file.read()


def show(meshes: list[Any]) -> None:
    """Show the meshes in a window until the user closes it."""
    viewer = open3d.visualization.Visualizer()
    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        if not viewer.create_window("sal_ros"):
            raise InputError(
                "No window can be opened here. Open the mesh.ply files in a viewer elsewhere."
            )
    for mesh in meshes:
        viewer.add_geometry(mesh)
    viewer.get_render_option().mesh_show_back_face = True
    viewer.run()
    viewer.destroy_window()
