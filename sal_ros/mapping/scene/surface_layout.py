"""Joins level patches into the surfaces that users see, and tells which one a box stands on."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

import cv2
import numpy as np

from sal_ros.data.cloud import Cloud
from sal_ros.data.surface import Surface
from sal_ros.errors import InputError
from sal_ros.geometry.box import HIDDEN_FOOT, Box
from sal_ros.geometry.gravity import LEVEL
from sal_ros.mapping.labels import Label
from sal_ros.mapping.scene.level_patches import (
    SURFACES,
    Patch,
    convex_corners,
    edge_distances,
    level_axes,
)


class SurfaceLayout:
    """A snapshot of the surfaces. It does no work until it is asked.

    `clouds` are those of the listed objects that are in their places, whose tops are no surfaces.
    """

    def __init__(
        self, patches: Sequence[Patch], clouds: Mapping[int, Cloud], labels: Mapping[int, Label]
    ) -> None:
        self.patches, self._clouds, self._labels = patches, clouds, labels

    def surfaces(self) -> list[Surface]:
        """Return the surfaces in the order of their ids."""
        found = (surface for plan in self._plans.values() for surface in plan.surfaces())
        return sorted(map(self._labelled, found), key=lambda surface: surface.id)

    def surface(self, id: int) -> Surface:
        """Return the surface with that id without outlining the others, or raise InputError."""
        for plan in self._plans.values():
            if surface := plan.surface(id):
                return self._labelled(surface)
        raise InputError(f"There is no surface {id!r}. List the surfaces for their ids.")

    def under(self, box: Box | None) -> int | None:
        """Return the id of the surface that a box stands on, or None if there is no known one."""
        plan = self._plans.get(box.frame_id) if box else None
        return plan.under(box) if box and plan else None

    def _labelled(self, surface: Surface) -> Surface:
        text, score, is_suggested = self._labels.get(surface.id, (None, None, False))
        return dataclasses.replace(
            surface, label=text, label_score=score, is_label_suggested=is_suggested
        )

    @cached_property
    def _plans(self) -> dict[str, "_Plan"]:
        patches, boxes = defaultdict(list), defaultdict(list)
        for patch in self.patches:
            patches[patch.frame_id].append(patch)
        for cloud in self._clouds.values():
            if cloud.frame_id in patches and cloud.box:
                boxes[cloud.frame_id].append(cloud.box)
        return {name: _Plan(patches[name], boxes[name]) for name in patches}


class _Plan:
    """The patches of one coordinate frame, as hulls seen from above with a height each."""

    def __init__(self, patches: list[Patch], boxes: list[Box]) -> None:
        self._frame_id, self._up = patches[0].frame_id, _agreed_up(patches)
        patches = [patch for patch in patches if patch.up @ self._up > LEVEL.same_direction]
        # Heights are taken from a point nearby, since the origin may be as far away as UTM's.
        self._origin, self._axes = patches[0].hull[0], level_axes(self._up)
        hulls = np.array([patch.hull for patch in patches]) - self._origin
        self._hulls, self._heights = hulls @ self._axes.T, (hulls @ self._up).mean(axis=1)
        self._centers = self._hulls.mean(axis=1)
        self._radii = np.linalg.norm(self._hulls - self._centers[:, None], axis=2).max(axis=1)
        self._noises = np.array([patch.noise for patch in patches])
        self._weights = np.array([_weight(patch) for patch in patches])
        self._ids = np.array([patch.surface for patch in patches])

        self._bridges: dict[int, list[np.ndarray]] = defaultdict(list)  # hulls, by a floor's id
        self._is_floor = np.zeros(len(patches), bool)
        self._find_floors(np.array([patch.is_lowest for patch in patches]))

        self._boxes = boxes
        self._box_centers = np.reshape([box.center for box in boxes], (-1, 3))
        self._box_spans = np.linalg.norm(np.reshape([box.size for box in boxes], (-1, 3)), axis=1)
        self._outlines: dict[int, np.ndarray | None] = {}

    def surfaces(self) -> list[Surface]:
        """Return the surfaces that are worth listing."""
        return [*filter(None, map(self.surface, np.unique(self._ids).tolist()))]

    def surface(self, id: int) -> Surface | None:
        """Return the surface with that id, or None if there is none worth listing."""
        if not len(rows := self._rows(id)) or (outline := self._outline(id)) is None:
            return None
        height = self._height(rows)
        return Surface(
            id,
            self._frame_id,
            float(self._origin @ self._up + height),
            self._up.copy(),
            self._in_world(outline, height),
            self._height_above_floor(rows),
        )

    def under(self, box: Box) -> int | None:
        """Return the id of the listed surface that best fits a box's foot, or None."""
        place = self._axes @ (box.center - self._origin)
        misfits = np.abs(self._heights - self._foot(box))
        is_near = np.linalg.norm(self._centers - place, axis=1) < self._radii + SURFACES.reach
        rows = np.flatnonzero(is_near & (misfits < SURFACES.thickness + HIDDEN_FOOT + self._noises))
        gaps = np.maximum(edge_distances(self._hulls[rows], place[None]).max(axis=(1, 2)), 0)
        for index in np.argsort(gaps + misfits[rows]):
            id = int(self._ids[rows[index]])
            if gaps[index] < SURFACES.reach and self._outline(id) is not None:
                return id
        return None

    def _rows(self, id: int) -> np.ndarray:
        return np.flatnonzero(self._ids == id)

    def _height(self, rows: np.ndarray) -> float:
        return float(np.average(self._heights[rows], weights=self._weights[rows]))

    def _foot(self, box: Box) -> float:
        return float(((box.corners - self._origin) @ self._up).min())

    def _in_world(self, points: np.ndarray, height: float) -> np.ndarray:
        return self._origin + points @ self._axes + height * self._up

    def _find_floors(self, is_lowest: np.ndarray) -> None:
        """Mark the floors, and give each the pieces of it that furniture has cut off from view."""
        for id in np.unique(self._ids):
            rows = self._rows(id)
            steps, gaps = self._offsets_from(rows)
            is_near = np.hypot(gaps, steps) < SURFACES.floor_span
            votes = self._weights[rows] @ np.where(is_lowest[rows], 1, -1)
            if votes > 0 and not (is_near & (steps < -SURFACES.reach)).any():
                is_part = (self._ids == id) | (is_near & is_lowest & (steps == 0))
                corners = self._hulls[is_part].reshape(-1, 2).astype(np.float32)
                self._is_floor[rows] = 2 * cv2.minEnclosingCircle(corners)[1] > SURFACES.floor_span
        for id in np.unique(self._ids)[::-1]:
            rows = self._rows(id)
            steps, gaps = self._offsets_from(rows)
            floors = np.flatnonzero(self._is_floor & (self._ids != id) & (steps == 0))
            if (gaps[floors] < SURFACES.floor_span).any():
                nearest = floors[gaps[floors].argmin()]
                pair = self._hulls[[self._best(rows), nearest]].reshape(-1, 2)
                self._bridges[self._ids[nearest]] += [convex_corners(pair), *self._bridges[id]]
                self._ids[rows], self._is_floor[rows] = self._ids[nearest], True

    def _best(self, rows: np.ndarray) -> int:
        return int(rows[self._weights[rows].argmax()])

    def _offsets_from(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each patch's height over the best of `rows`, 0 if equal, and its level gap."""
        row = self._best(rows)
        steps = self._heights - self._heights[row]
        steps[np.abs(steps) < SURFACES.thickness + self._noises + self._noises[row]] = 0
        gaps = np.hypot(*(self._centers - self._centers[row]).T) - self._radii - self._radii[row]
        return steps, np.maximum(gaps, 0)

    def _height_above_floor(self, rows: np.ndarray) -> float | None:
        """Return a surface's height above the nearest part of a floor below it, or None."""
        if self._is_floor[rows].any():
            return 0.0
        height, center = self._height(rows), self._centers[rows].mean(axis=0)
        floors = np.flatnonzero(self._is_floor & (self._heights < height))
        if not len(floors):
            return None
        distances = np.linalg.norm(self._centers[floors] - center, axis=1)
        distances = np.hypot(distances, height - self._heights[floors])
        is_near = self._ids[floors] == self._ids[floors[distances.argmin()]]
        is_near &= distances < distances.min() + SURFACES.floor_span
        return height - self._height(floors[is_near])

    def _outline(self, id: int) -> np.ndarray | None:
        """Return a surface's Nx2 outline, or None if the surface is not to be listed."""
        if id not in self._outlines:
            rows = self._rows(id)
            is_listed = not (self._lies_on_larger(rows) or self._is_part_of_object(rows))
            hulls = np.array([*self._hulls[rows], *self._bridges[id]])
            self._outlines[id] = _union(hulls) if is_listed else None
        return self._outlines[id]

    def _lies_on_larger(self, rows: np.ndarray) -> bool:
        """Return whether a surface is just above or below a better seen one.

        It is then the top of a low thing, or that other surface as seen from a poor pose.
        """
        row = self._best(rows)
        is_near = np.abs(self._heights - self._height(rows)) < SURFACES.reach
        is_near &= np.linalg.norm(self._centers - self._centers[row], axis=1) < self._radii
        others = np.flatnonzero(is_near)
        outside = edge_distances(self._hulls[others], self._centers[[row]]).max(axis=(1, 2))
        return any(
            self._weights[self._ids == other].sum() > self._weights[rows].sum()
            for other in np.unique(self._ids[others[outside < SURFACES.thickness]])
        )

    def _is_part_of_object(self, rows: np.ndarray) -> bool:
        """Return whether most of a surface lies in the box of an object that is not on it."""
        height = self._height(rows)
        corners = self._in_world(self._hulls[rows].reshape(-1, 2), height)
        offsets = self._box_centers - corners.mean(axis=0)
        is_near = np.einsum("ij,ij->i", offsets, offsets) < self._box_spans**2
        for box in (self._boxes[each] for each in np.flatnonzero(is_near)):
            is_inside = box.contains(corners, SURFACES.thickness)
            if self._foot(box) < height - SURFACES.thickness and is_inside.mean() > 1 / 2:
                return True
        return False


def _weight(patch: Patch) -> float:
    """Return how much a patch counts, which grows with its size and its precision."""
    return float(np.square(patch.hull - patch.hull.mean(axis=0)).sum() / patch.noise + 1)


def _agreed_up(patches: list[Patch]) -> np.ndarray:
    """Return the up direction that most patches have.

    A camera that faces a wall may take it for a floor, so patches seen head-on count for little.
    """
    ups = np.array([patch.up for patch in patches])
    weights = np.array([_weight(patch) for patch in patches])
    votes = weights * np.square([patch.slant for patch in patches])
    usual = ups[(ups @ (votes @ ups)).argmax()]
    up = (weights * (ups @ usual > LEVEL.same_direction)) @ ups
    return up / np.linalg.norm(up)


def _union(hulls: np.ndarray) -> np.ndarray | None:
    """Return the Nx2 outline of the union of M x CORNERS x 2 hulls, or None if it is too small."""
    pixel = SURFACES.thickness / 2
    origin = hulls.min(axis=(0, 1)) - SURFACES.reach
    corners = np.round((hulls - origin) / pixel).astype(np.int32)
    side = int(SURFACES.reach / pixel) | 1
    image = np.zeros(corners.max(axis=(0, 1))[::-1] + side, np.uint8)
    for hull in corners:
        cv2.fillConvexPoly(image, hull, (1,))
    # Closing bridges the gaps between hulls. One more pixel of erosion undoes the rounding, so
    # that the outline stays within what was seen.
    closed = cv2.erode(
        cv2.dilate(image, np.ones((side, side), np.uint8)), np.ones((side + 2, side + 2), np.uint8)
    )
    contours = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if sum(map(cv2.contourArea, contours)) * pixel**2 < SURFACES.least_area:
        return None
    contour = max(contours, key=cv2.contourArea)
    corners = cv2.approxPolyDP(contour, SURFACES.thickness / pixel, True)[::-1, 0]
    return corners * pixel + origin if len(corners) > 2 else None
