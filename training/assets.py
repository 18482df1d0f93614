"""Scanned objects and photographs for the simulator, read from the folders that the user gives."""

import functools
import json
from pathlib import Path

import cv2
import numpy as np
import trimesh

from sal_ros.io.images import read_color
from sal_ros.simulation.materials import TEXTURE_SIZE, Material
from sal_ros.simulation.mesh import Mesh
from sal_ros.simulation.scene import Assets, Body

SMALLEST_SCAN = 0.05  # metres
LATTICE = 14  # cells along a scan's longest side, to which its vertices are merged
# COCO's numbers for CC BY 2.0, "no known copyright restrictions" and US government works.
FREE_LICENCES = (4, 7, 8)
PHOTO_SIZE = (320, 240)


@functools.cache
def load_assets(ycb: Path, coco: Path) -> Assets:
    """Load the YCB scans and the freely licensed COCO photographs, once per process."""
    scans = [_scan(path) for path in sorted(ycb.rglob("textured.obj"))]
    return Assets(
        tuple(scan for scan in scans if np.ptp(scan.bounds, axis=0).max() > SMALLEST_SCAN),
        tuple(cv2.resize(read_color(path), PHOTO_SIZE) for path in free_photos(coco)),
    )


def free_photos(coco: Path) -> list[Path]:
    """Return the paths of the photographs under `coco` whose licence allows any use."""
    licences = {
        image["file_name"]: image["license"]
        for path in coco.rglob("instances_*.json")
        for image in json.loads(path.read_text(encoding="utf-8"))["images"]
    }
    paths = {path.name: path for path in coco.rglob("*.jpg")}
    return [paths[name] for name in sorted(paths) if licences.get(name) in FREE_LICENCES]


def _scan(path: Path) -> Body:
    """Read a scan, and simplify it by vertex clustering, since a room holds dozens."""
    scan = trimesh.load_mesh(path, process=False)
    cells = np.rint(scan.vertices * LATTICE / scan.extents.max()).astype(int)
    cells = np.column_stack([cells, scan.vertex_normals[:, 2] > 0])  # keeps thin things two-sided
    _, clusters, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    clusters = clusters.ravel()
    means = np.zeros((len(counts), 3))
    np.add.at(means, clusters, scan.vertices / counts[clusters, None])
    faces = scan.faces[(clusters[scan.faces] != clusters[np.roll(scan.faces, 1, 1)]).all(axis=1)]
    uv = scan.visual.uv * (1, -1) + (0, 1)
    texture = np.asarray(scan.visual.material.image.convert("RGB").resize((TEXTURE_SIZE,) * 2))
    mesh = Mesh(means[clusters[faces]], scan.vertex_normals[faces], uv[faces])
    return Body(mesh.grounded(), Material(texture))
