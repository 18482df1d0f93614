"""Renders a scene as a perfect camera would see it: texture, shading, highlights and shadows."""

import dataclasses
import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from sal_ros.geometry.camera import Camera
from sal_ros.simulation.materials import TEXTURE_SIZE
from sal_ros.simulation.mesh import Mesh, join
from sal_ros.simulation.raster import interpolate, rasterize, reflect
from sal_ros.simulation.scene import Scene, look_at

SHADOW_MAP_SIZE = 512
ATLAS_COLUMNS = 16  # textures side by side, since OpenCV remaps no image of over 32,767 rows
SHADOW_BIAS = 0.025  # metres; keeps a surface from shading itself
SKY_DEPTH = 20.0  # metres, the depth of a pixel whose ray meets nothing


@dataclass(frozen=True)
class Rendering:
    """The noise-free images of a scene from one pose, which a `Sensor` turns into a frame."""

    camera: Camera
    color: np.ndarray  # HxWx3 float32, 0 to about 255
    depth: np.ndarray  # HxW metres
    facing: np.ndarray  # HxW, the cosine between the surface's normal and the line of sight
    dropout: np.ndarray  # HxW, the `Material.dropout` of each pixel's surface
    labels: np.ndarray  # HxW values of `Scene.labels`; 0 where a ray meets nothing


class Renderer:
    """Renders one scene from any pose. Its texture atlas and shadow map are computed once."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._ray_image = functools.lru_cache(maxsize=1)(Camera.ray_image)
        opaque = [body for body in scene.bodies if not body.material.clearness]
        is_partly_clear = len(opaque) < len(scene.bodies)
        self._behind = (
            Renderer(dataclasses.replace(scene, bodies=opaque)) if is_partly_clear else None
        )
        meshes, materials = zip(
            *(part for body in scene.bodies for part in body.parts), strict=True
        )
        self._mesh, self._materials = join(meshes), materials
        self._part_of_triangle = np.repeat(range(len(meshes)), [len(m.corners) for m in meshes])
        self._labels = np.repeat(scene.labels, [len(body.parts) for body in scene.bodies])
        self._atlas = _atlas([material.texture for material in materials])
        self._light_focal = SHADOW_MAP_SIZE / 2 / math.tan(scene.beam / 2)
        self._world_to_light = np.linalg.inv(look_at(scene.light, (0, 0, 0)))
        self._shadow_map, _, _ = rasterize(
            self._transformed_mesh(self._world_to_light).corners,
            self._light_focal,
            SHADOW_MAP_SIZE,
            SHADOW_MAP_SIZE,
        )

    def render(self, pose: np.ndarray, focal: float, height: int, width: int) -> Rendering:
        """Render the scene from a 4x4 camera-to-world pose, with `focal` in pixels."""
        camera = Camera(focal, focal, (width - 1) / 2, (height - 1) / 2)
        to_camera = np.linalg.inv(pose)
        mesh = self._transformed_mesh(to_camera)
        depth, triangles, weights = rasterize(mesh.corners, focal, height, width)
        depth = np.minimum(depth, SKY_DEPTH)
        parts = self._part_of_triangle[triangles]

        def of_material(name: str) -> np.ndarray:
            return np.array([getattr(each, name) for each in self._materials], np.float32)[parts]

        points = self._ray_image(camera, height, width) * depth[..., None]
        normals = _unit(interpolate(mesh.normals, triangles, weights))
        to_eye = _unit(-points)
        normals *= np.sign(_dot(normals, to_eye))[..., None]
        to_light = _unit((to_camera @ (*self.scene.light, 1))[:3].astype(np.float32) - points)

        lit = self._lit(cv2.transform(points, (self._world_to_light @ pose)[:3]))
        sky = 0.85 + 0.15 * (normals @ pose[2, :3].astype(np.float32))
        ambient = self.scene.ambient * sky * _ambient_occlusion(depth)
        direct = (1.1 - self.scene.ambient) * lit * np.maximum(_dot(normals, to_light), 0)
        highlight = (
            of_material("gloss")
            * lit
            * np.clip(_dot(normals, _unit(to_eye + to_light)), 0.5, 1) ** 50
        )
        albedo = self._albedo(parts, interpolate(self._mesh.uv, triangles, weights))
        color = albedo * np.maximum(ambient + direct, of_material("glow"))[..., None]
        facing = _dot(normals, to_eye)
        color = reflect(color, points, normals, of_material("mirror") * (1 - facing / 2), focal)
        if self._behind:
            through = (of_material("clearness") * np.sqrt(np.abs(facing)))[..., None]
            color += through * (self._behind.render(pose, focal, height, width).color - color)
        return Rendering(
            camera,
            color=color + 255 * highlight[..., None],
            depth=depth,
            facing=facing,
            dropout=of_material("dropout"),
            labels=np.where(triangles < 0, 0, self._labels[parts]).astype(np.int32),
        )

    def _transformed_mesh(self, transform: np.ndarray) -> Mesh:
        return self._mesh.turned(transform[:3, :3]).moved(transform[:3, 3])

    def _albedo(self, parts: np.ndarray, uv: np.ndarray) -> np.ndarray:
        """Look up each pixel's texture colour. Textures repeat mirrored, so they have no seams."""
        texels = np.abs(uv - 2 * np.rint(uv / 2)) * (TEXTURE_SIZE - 1)
        texels[..., 0] += parts % ATLAS_COLUMNS * TEXTURE_SIZE
        texels[..., 1] += parts // ATLAS_COLUMNS * TEXTURE_SIZE
        return cv2.remap(self._atlas, texels[..., 0], texels[..., 1], cv2.INTER_LINEAR)

    def _lit(self, points: np.ndarray) -> np.ndarray:
        """Return how much light, from 0 to 1, reaches HxWx3 points in the light's frame."""
        distance = np.maximum(points[..., 2], 0.01)
        x, y = (self._light_focal * points[..., i] / distance + SHADOW_MAP_SIZE / 2 for i in (0, 1))
        blocker = cv2.remap(self._shadow_map, x, y, cv2.INTER_NEAREST, borderValue=(1e6,))
        bias = np.maximum(SHADOW_BIAS, 3 * distance / self._light_focal)
        return cv2.GaussianBlur((distance < blocker + bias).astype(np.float32), (0, 0), 3)


def _atlas(textures: list[np.ndarray]) -> np.ndarray:
    textures = textures + textures[:1] * (-len(textures) % ATLAS_COLUMNS)
    starts = range(0, len(textures), ATLAS_COLUMNS)
    return np.vstack([np.hstack(textures[start : start + ATLAS_COLUMNS]) for start in starts])


def _ambient_occlusion(depth: np.ndarray) -> np.ndarray:
    """Return the HxW share of ambient light that arrives, which is lower in creases."""
    behind = depth * cv2.GaussianBlur(1 / depth, (0, 0), 8) - 1
    return 1 - 0.18 * np.tanh(np.maximum(25 * behind, 0))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ijk,ijk->ij", a, b)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(_dot(vectors, vectors) + 1e-12)[..., None]
