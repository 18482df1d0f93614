"""A scene as a perfect camera would see it: texture, shading, highlights and shadows."""

import dataclasses
import functools
from dataclasses import dataclass

import cv2
import numpy as np

from sal_ros.camera import Camera
from sal_ros.simulation.materials import TEXTURE_SIZE
from sal_ros.simulation.mesh import join
from sal_ros.simulation.raster import interpolate, rasterize
from sal_ros.simulation.scene import Scene, look_at

SHADOW_MAP_SIZE = 512
SHADOW_MAP_FOCAL = 300.0
SHADOW_BIAS = 0.025  # metres; keeps a surface from shading itself
SKY_DEPTH = 20.0  # metres, where a ray meets nothing

_ray_image = functools.lru_cache(maxsize=1)(Camera.ray_image)


@dataclass(frozen=True)
class Rendering:
    camera: Camera
    color: np.ndarray  # HxWx3 float32, 0 to about 255
    depth: np.ndarray  # HxW metres
    facing: np.ndarray  # HxW, the cosine between the surface's normal and the line of sight
    dropout: np.ndarray  # HxW, of the material
    labels: np.ndarray  # HxW, as `Scene.labels`; 0 where a ray meets nothing


class Renderer:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        opaque = [body for body in scene.bodies if not body.material.clearness]
        is_partly_clear = len(opaque) < len(scene.bodies)
        self._behind = (
            Renderer(dataclasses.replace(scene, bodies=opaque)) if is_partly_clear else None
        )
        self._mesh = join([body.mesh for body in scene.bodies])
        counts = [len(body.mesh.corners) for body in scene.bodies]
        self._body_of_triangle = np.repeat(np.arange(len(counts)), counts)
        self._atlas = np.vstack([body.material.texture for body in scene.bodies])
        self._world_to_light = np.linalg.inv(look_at(scene.light, (0, 0, 0)))
        self._shadow_map, _, _ = rasterize(
            self._corners(self._world_to_light), SHADOW_MAP_FOCAL, SHADOW_MAP_SIZE, SHADOW_MAP_SIZE
        )

    def render(self, pose: np.ndarray, focal: float, height: int, width: int) -> Rendering:
        camera = Camera(focal, focal, (width - 1) / 2, (height - 1) / 2)
        to_camera = np.linalg.inv(pose)
        depth, triangles, weights = rasterize(self._corners(to_camera), focal, height, width)
        depth = np.minimum(depth, SKY_DEPTH)
        bodies = self._body_of_triangle[triangles]
        materials = [body.material for body in self._scene.bodies]

        points = _ray_image(camera, height, width) * depth[..., None]
        normals = _unit(interpolate(self._mesh.normals @ pose[:3, :3], triangles, weights))
        to_eye = _unit(-points)
        normals *= np.sign(_dot(normals, to_eye))[..., None]
        to_light = _unit((to_camera @ (*self._scene.light, 1))[:3].astype(np.float32) - points)

        lit = self._lit(cv2.transform(points, (self._world_to_light @ pose)[:3]))
        sky = 0.85 + 0.15 * (normals @ pose[2, :3].astype(np.float32))
        ambient = self._scene.ambient * sky * _openness(depth)
        direct = (1.1 - self._scene.ambient) * lit * np.maximum(_dot(normals, to_light), 0)
        gloss = np.array([material.gloss for material in materials], np.float32)[bodies]
        highlight = gloss * lit * np.clip(_dot(normals, _unit(to_eye + to_light)), 0.5, 1) ** 50
        albedo = self._albedo(bodies, interpolate(self._mesh.uv, triangles, weights))
        color = albedo * (ambient + direct)[..., None]
        if self._behind:
            clearness = np.array([material.clearness for material in materials], np.float32)[bodies]
            through = (clearness * np.sqrt(np.abs(_dot(normals, to_eye))))[..., None]
            color += through * (self._behind.render(pose, focal, height, width).color - color)
        return Rendering(
            camera,
            color=color + 255 * highlight[..., None],
            depth=depth,
            facing=_dot(normals, to_eye),
            dropout=np.array([material.dropout for material in materials], np.float32)[bodies],
            labels=np.where(triangles < 0, 0, self._scene.labels[bodies]).astype(np.int32),
        )

    def _corners(self, transform: np.ndarray) -> np.ndarray:
        return self._mesh.corners @ transform[:3, :3].T + transform[:3, 3]

    def _albedo(self, bodies: np.ndarray, uv: np.ndarray) -> np.ndarray:
        texels = np.clip(uv, 0, 1) * (TEXTURE_SIZE - 1)
        texels[..., 1] += bodies * TEXTURE_SIZE
        return cv2.remap(self._atlas, texels[..., 0], texels[..., 1], cv2.INTER_LINEAR)

    def _lit(self, points: np.ndarray) -> np.ndarray:
        """How much of the light reaches HxWx3 points in the light's frame, from 0 to 1."""
        distance = np.maximum(points[..., 2], 0.01)
        x, y = (SHADOW_MAP_FOCAL * points[..., i] / distance + SHADOW_MAP_SIZE / 2 for i in (0, 1))
        blocker = cv2.remap(self._shadow_map, x, y, cv2.INTER_NEAREST, borderValue=(1e6,))
        return cv2.GaussianBlur((distance < blocker + SHADOW_BIAS).astype(np.float32), (0, 0), 3)


def _openness(depth: np.ndarray) -> np.ndarray:
    """Creases lie behind their surroundings, and get less of the ambient light."""
    behind = depth * cv2.GaussianBlur(1 / depth, (0, 0), 8) - 1
    return 1 - 0.18 * np.tanh(np.maximum(25 * behind, 0))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ijk,ijk->ij", a, b)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(_dot(vectors, vectors) + 1e-12)[..., None]
