"""The map's level surfaces, kept as patches that hang on keyframes."""

import copy
from collections.abc import Iterable, Mapping

import numpy as np

from sal_ros.data.cloud import Cloud
from sal_ros.data.keyframe import NO_KEYFRAME
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.privacy import Privacy
from sal_ros.geometry.box import Supports, transform
from sal_ros.geometry.gravity import LEVEL
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.mapping.labels import Label
from sal_ros.mapping.scene.level_patches import (
    SURFACES,
    Patch,
    convex_corners,
    edge_distances,
    find_patches,
    level_axes,
)
from sal_ros.mapping.scene.surface_layout import SurfaceLayout


class Surfaces:
    """Clusters level patches into surfaces with lasting ids.

    A patch is kept only if it shows more than the others do, so their number follows the space
    that was seen and not the time spent in it.

    Attributes:
        patches: The state to store, from which `Surfaces(patches, next_id)` continues.
        next_id: The id that the next new surface will get.
    """

    def __init__(self, patches: Iterable[Patch] = (), next_id: int = 1) -> None:
        # Both are replaced and never changed in place, so that copies and layouts can share them.
        self.patches = list(patches)
        self._spheres = _spheres_of(self.patches)
        self.next_id = max([next_id, *(patch.surface + 1 for patch in self.patches)])

    def copy(self) -> "Surfaces":
        """Return an independent copy."""
        return copy.copy(self)

    def layout(
        self, clouds: Mapping[int, Cloud], labels: Mapping[int, Label] | None = None
    ) -> SurfaceLayout:
        """Return the surfaces as they are now, given the clouds of the listed objects."""
        return SurfaceLayout(self.patches, clouds, labels or {})

    def add(self, keyframe_id: int, located: LocatedFrame, supports: Supports | None) -> None:
        """Take in a keyframe's level patches, and drop the known ones that it sees through.

        `supports` is in the camera's frame. A frame without depth, a pose or supports is skipped.
        """
        if not (located.depth_pose and supports) or located.is_blocked:
            return
        found, first = find_patches(keyframe_id, located, supports.up), len(self.patches)
        gone = self._seen_through(located)
        self.patches = self.patches + found
        self._spheres = np.concatenate([self._spheres, _spheres_of(found)])
        self._settle(range(first, len(self.patches)), gone)

    def move(
        self, motions: dict[int, np.ndarray], source: CoordinateFrame, world: CoordinateFrame
    ) -> None:
        """Apply each keyframe's 4x4 motion to its patches in `source`, which then lie in `world`.

        Surfaces that have come to coincide become one, with the oldest of their ids.
        """
        before, self.patches, self._spheres = self.patches, [*self.patches], self._spheres.copy()
        shifted = []  # A world that moves as a whole brings no two of its surfaces together.
        for row, patch in enumerate(before):
            motion = motions.get(patch.keyframe)
            if motion is not None and patch.frame_id == source.name:
                up, hull = motion[:3, :3] @ patch.up, transform(motion, patch.hull)
                self.patches[row] = patch._replace(frame_id=world.name, up=up, hull=hull)
                self._spheres[row, :3] = transform(motion, self._spheres[row, :3])
                shift = np.abs(hull - patch.hull).max() * (NO_KEYFRAME not in motions)
                if shift > SURFACES.thickness or patch.frame_id != world.name:
                    shifted.append(row)
        self._settle(shifted[::-1], [])

    def rehang(self, replaced: dict[int, int]) -> None:
        """Hang the patches of each keyframe that is a key of `replaced` on its value."""
        self.patches = [
            patch._replace(keyframe=replaced[patch.keyframe])
            if patch.keyframe in replaced
            else patch
            for patch in self.patches
        ]

    def crop(self, privacy: Privacy) -> None:
        """Cut away all that is not known to lie in the workspace, as after it has changed."""
        if privacy.workspace.is_bounded:
            inside = (patch for patch in self.patches if patch.frame_id == privacy.world_frame)
            cropped = (_cropped(patch, privacy.workspace.spans) for patch in inside)
            self.patches = [patch for patch in cropped if patch]
            self._spheres = _spheres_of(self.patches)

    def _settle(self, rows: Iterable[int], gone: list[int]) -> None:
        """Join the patches in `rows` to the surfaces that they touch, and drop those not needed.

        The patches in the rows `gone` are dropped too, but first pass on their ids.
        """
        patches, is_kept = self.patches, np.ones(len(self.patches), bool)
        is_kept[gone] = False
        parents: dict[int, int] = {}  # maps each merged id to an older one

        def oldest(id: int) -> int:
            while id in parents:
                id = parents[id]
            return id

        for row in rows:
            touching, covers = self._touching(row)
            ids = {oldest(patches[each].surface) for each in [row, *touching]} - {0}
            id = min(ids, default=self.next_id)
            self.next_id += not ids
            parents.update(dict.fromkeys(ids - {id}, id))
            patches[row] = patches[row]._replace(surface=id)
            is_kept[row] = not covers[is_kept[touching]].any(axis=0).all()
        if parents:
            patches = [patch._replace(surface=oldest(patch.surface)) for patch in patches]
        for row in np.flatnonzero(~is_kept)[::-1]:
            del patches[row]
        self.patches, self._spheres = patches, self._spheres[is_kept]

    def _touching(self, row: int) -> tuple[list[int], np.ndarray]:
        """Return the rows of the M patches that adjoin one, and which of its points each covers."""
        patch, center = self.patches[row], self._spheres[row, :3]
        offsets, reaches = self._spheres[:, :3] - center, self._spheres[:, 3] + SURFACES.reach
        is_near = np.einsum("ij,ij->i", offsets, offsets) < (reaches + self._spheres[row, 3]) ** 2
        near = np.flatnonzero(is_near)
        steps = np.abs(offsets[near] @ patch.up) - self._spheres[near, 4]
        rows = [
            each
            for each in near[steps < SURFACES.thickness + patch.noise].tolist()
            if each != row
            and (other := self.patches[each]).surface
            and other.frame_id == patch.frame_id
            and other.up @ patch.up > LEVEL.same_direction
        ]
        if not rows:
            return [], np.zeros((0, 1), bool)
        axes = level_axes(patch.up).T
        hull = (patch.hull - center) @ axes
        others = (np.array([self.patches[each].hull for each in rows]) - center) @ axes
        outside = edge_distances(others, np.concatenate([hull, hull / 2]))
        gaps = np.maximum(
            outside[..., : len(hull)].min(axis=2), edge_distances(hull, others).min(axis=2)
        )
        touches = gaps.max(axis=1) < SURFACES.reach
        covers = outside[touches].max(axis=1) < 2 * (SURFACES.thickness + patch.noise)
        return np.array(rows)[touches].tolist(), covers

    def _seen_through(self, located: LocatedFrame) -> list[int]:
        """Return the rows of the patches in whose place the frame mostly shows something lower."""
        assert located.pose
        offsets = self._spheres[:, :3] - located.pose.position
        # Beyond this range the sensor's noise exceeds a surface's thickness.
        is_near = np.einsum("ij,ij->i", offsets, offsets) < SURFACES.thickness / located.grid.noise
        ahead, camera = offsets @ located.pose.matrix[:3, :3], located.camera
        is_near &= np.abs(ahead[:, 0]) * camera.fx < ahead[:, 2] * camera.cx  # in the frustum
        is_near &= np.abs(ahead[:, 1]) * camera.fy < ahead[:, 2] * camera.cy
        world = located.pose.world.name
        rows = [row for row in np.flatnonzero(is_near) if self.patches[row].frame_id == world]
        if not rows:
            return []
        centers = self._spheres[rows, None, :3]
        points = (np.array([self.patches[row].hull for row in rows]) + centers) / 2
        gaps = located.visibility(points.reshape(-1, 3)).gaps.reshape(points.shape[:2])
        ups = np.array([self.patches[row].up for row in rows])
        slopes = -(offsets[rows] * ups).sum(axis=1) / np.linalg.norm(offsets[rows], axis=1)
        is_free = gaps * slopes[:, None] > SURFACES.reach
        return np.array(rows)[is_free.sum(axis=1) > (~is_free).sum(axis=1)].tolist()


def _spheres_of(patches: list[Patch]) -> np.ndarray:
    """Return each patch's centre, radius and noise, as Nx5."""
    if not patches:
        return np.empty((0, 5))
    hulls = np.array([patch.hull for patch in patches])
    centers = hulls.mean(axis=1)
    radii = np.linalg.norm(hulls - centers[:, None], axis=2).max(axis=1)
    return np.column_stack([centers, radii, [patch.noise for patch in patches]])


def _cropped(patch: Patch, spans: list[tuple[float, float]]) -> Patch | None:
    """Return the part of a patch between the lowest and highest x, y and z, or None."""
    corners = patch.hull
    for axis, (low, high) in enumerate(spans):
        for sign, bound in ((-1, low), (1, high)):
            excess, following = sign * (corners[:, axis] - bound), np.roll(corners, -1, axis=0)
            is_cut = (excess > 0) != np.roll(excess > 0, -1)
            shares = excess[is_cut] / (excess - np.roll(excess, -1))[is_cut]
            cuts = corners[is_cut] + shares[:, None] * (following - corners)[is_cut]
            places = np.concatenate([np.flatnonzero(excess <= 0), np.flatnonzero(is_cut)])
            corners = np.concatenate([corners[excess <= 0], cuts])[places.argsort(kind="stable")]
    if not len(corners):
        return None
    axes, origin = level_axes(patch.up), corners[0]
    return patch._replace(hull=convex_corners((corners - origin) @ axes.T) @ axes + origin)
