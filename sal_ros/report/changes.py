"""Prepares the report's changes, each with pictures of its place from before and from now.

The pictures are the two visits' keyframes that show the place best and from most nearly the same
side. Without such keyframes, they are the crops that the candidate's entry names.
"""

import contextlib
import functools
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from sal_ros.data.keyframe import Keyframe, Picture, Scene
from sal_ros.data.privacy import blanked
from sal_ros.errors import DamagedFrameError
from sal_ros.geometry.box import Box, transform
from sal_ros.io.results.entries import box_of
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.own_files import read_own_image
from sal_ros.report.floor_plan import old_place_of, svg_rings
from sal_ros.report.history import History

KINDS = ("added", "moved", "gone")
MOST_CHANGES = 30  # that are shown of each kind


class ViewRules(NamedTuple):
    """How the keyframes are chosen and cropped. Shares are of a place's outline."""

    compared: int = 6  # keyframes from before and from now, whose depth is looked at
    depth_margin: float = 0.02  # metres around a box, and as much again for each metre of distance
    most_hidden: float = 0.5
    least_filled: float = 0.1  # by points in the box, if the thing is to be there
    clear_size: float = 0.2  # of the picture's width, beyond which a larger place is no clearer
    context: float = 2.5  # A crop is this many times as large as the outlines.
    least_crop: float = 0.4  # of the picture's width


VIEWS = ViewRules()


class Figure(NamedTuple):
    """A picture with its outlines, which are SVG path data in its pixels."""

    rgb: np.ndarray
    present: str  # around the thing
    absent: str  # around its empty place
    when: str


class Pair(NamedTuple):
    """One place before and now. A picture is None if the result has none."""

    title: str
    before: Figure | None
    now: Figure | None


class _Look(NamedTuple):
    keyframe: Keyframe
    merit: float
    direction: np.ndarray  # from the place to the camera


class ChangePictures:
    """Finds the pictures of a result's changes. `visit` is the number of its own visit."""

    def __init__(
        self, folder: Path, keyframes: Sequence[Keyframe], history: History, visit: int
    ) -> None:
        self._folder, self._history, self._visit = folder, history, visit
        self._keyframes = [each for each in keyframes if each.picture and not each.picture.is_rough]
        self._poses = np.reshape([each.pose.matrix for each in self._keyframes], (-1, 4, 4))
        self._scene = functools.lru_cache(8 * VIEWS.compared)(Picture.scene)

    def pairs(self, entry: Entry) -> list[Pair]:
        """Return one pair, or two for a thing that has moved too far for one picture."""
        if box := box_of(entry["box"]):
            old = box if entry["change"] == "gone" else old_place_of(entry, box)
            new = None if entry["change"] == "gone" else box
            if pair := self._pair("", entry, old, new):
                return [pair]
            if old and new:
                left = self._pair("Its old place", entry, old, None)
                reached = self._pair("Its new place", entry, None, new)
                if left and reached:
                    return [left, reached]
        before, now = entry.get("before"), entry.get("after")
        if entry["change"] == "added":
            # The picture of what had gone before it came back would show no empty place.
            before = before if before and "roi" in before else None
            now = entry["views"][0] if entry["views"] else None
        was_there, is_there = entry["change"] != "added", entry["change"] != "gone"
        return [Pair("", self._stored(before, was_there), self._stored(now, is_there))]

    def _pair(self, title: str, entry: Entry, old: Box | None, new: Box | None) -> Pair | None:
        """Return keyframes in which a thing is at `old` but not at `new`, and then the reverse."""
        is_earlier = np.array([each.visit < self._visit for each in self._keyframes], bool)
        is_later = ~is_earlier
        if entry["change"] == "gone" and self._history.spans(entry["id"]):  # It went in this visit.
            is_later &= np.array(
                [k.stamp_ns > entry["last_seen_ns"] for k in self._keyframes], bool
            )
        looks = itertools.product(
            self._looks(is_earlier, old, new), self._looks(is_later, new, old)
        )
        best = max(
            looks,
            key=lambda two: two[0].merit + two[1].merit + two[0].direction @ two[1].direction,
            default=None,
        )
        return best and Pair(
            title,
            self._figure(best[0].keyframe, old, new),
            self._figure(best[1].keyframe, new, old),
        )

    def _looks(self, is_usable: np.ndarray, full: Box | None, empty: Box | None) -> list[_Look]:
        """Return keyframes that show a thing in the box `full`, and the place of `empty`."""
        boxes = [box for box in (full, empty) if box]
        offsets = self._poses[:, :3, 3] - np.mean([box.center for box in boxes], axis=0)
        distances = np.linalg.norm(offsets, axis=1) + 1e-9
        ahead = -(offsets * self._poses[:, :3, 2]).sum(axis=1)
        aside = np.sqrt(np.maximum(distances**2 - ahead**2, 0))
        rows = np.flatnonzero(is_usable & (ahead > aside))
        rows = rows[[self._keyframes[row].pose.world.name == boxes[0].frame_id for row in rows]]
        looks = []
        for row in rows[np.argsort((aside + distances / 4)[rows])[: VIEWS.compared]]:
            keyframe = self._keyframes[row]
            merits = [self._merit(keyframe, box, box is full) for box in boxes]
            if all(merits):
                # The latest visit's look shows the state with which today's is compared.
                merit = float(np.mean(merits)) + 2 * keyframe.visit
                looks.append(_Look(keyframe, merit, offsets[row] / distances[row]))
        return looks

    def _merit(self, keyframe: Keyframe, box: Box, is_full: bool) -> float:
        """Return how well a keyframe shows a box as full or as empty, from 0 (not at all) to 2."""
        scene = self._scene(keyframe.picture)
        if (outline := _outline(box, keyframe, scene)) is None:
            return 0
        y, x = np.nonzero(cv2.fillConvexPoly(np.zeros(scene.depth.shape, np.uint8), outline, 1))
        depths, local = scene.depth[y, x], box.transformed(keyframe.pose.inverse, "")
        margin = VIEWS.depth_margin * (1 + local.center[2])
        is_hidden = scene.hidden[y, x] | (depths > 0) & (
            depths < local.corners[:, 2].min() - margin
        )
        shown = (~is_hidden).sum() / max(cv2.contourArea(outline), len(x), 1)
        if shown < 1 - VIEWS.most_hidden:
            return 0
        points = scene.camera.rays(np.column_stack([x, y])) * depths[:, None]
        points = points[(depths > 0) & ~is_hidden]
        if is_full and len(points) and local.share_of(points, margin) < VIEWS.least_filled:
            return 0
        # The box is narrowed, so that what it stands on does not fill it.
        filled = local.share_of(points, -local.size.min() / 10) if len(points) else 0.5
        size = min(np.ptp(outline, axis=0).max() / scene.depth.shape[1] / VIEWS.clear_size, 1)
        return float(shown * size + (filled if is_full else 1 - filled))

    def _figure(self, keyframe: Keyframe, full: Box | None, empty: Box | None) -> Figure:
        scene = self._scene(keyframe.picture)
        outlines = [_outline(box, keyframe, scene) if box else None for box in (full, empty)]
        corners = np.vstack([each for each in outlines if each is not None])
        whole = np.array(scene.depth.shape[::-1])
        share = VIEWS.context * (np.ptp(corners, axis=0) / whole).max()
        size = np.rint(whole * np.clip(share, VIEWS.least_crop, 1)).astype(int)
        x, y = np.clip((corners.min(axis=0) + corners.max(axis=0) - size) // 2, 0, whole - size)
        rgb = blanked(scene.color, scene.hidden)[y : y + size[1], x : x + size[0]].copy()
        present, absent = ("" if o is None else svg_rings([o - (x, y)]) for o in outlines)
        when = self._history.when_stamped(keyframe.stamp_ns, keyframe.visit)
        return Figure(rgb, present, absent, when)

    def _stored(self, view: dict[str, Any] | None, is_there: bool) -> Figure | None:
        if not (view and view["image"]):
            return None
        try:
            rgb, shape = read_own_image(self._folder, view["image"]), ""
        except DamagedFrameError:
            return None
        with contextlib.suppress(DamagedFrameError):  # An earlier view's mask may not be kept.
            name = view.get("mask") or view["image"].replace(".png", "_mask.png")
            mask = read_own_image(self._folder, name, cv2.IMREAD_GRAYSCALE)
            rings, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            largest = sorted(rings, key=cv2.contourArea)[-3:]
            shape = svg_rings(cv2.approxPolyDP(r, max(mask.shape) / 100, True) for r in largest)
        return Figure(rgb, shape * is_there, shape * (not is_there), "")


def _outline(box: Box, keyframe: Keyframe, scene: Scene) -> np.ndarray | None:
    """Return the Nx2 hull of a box in a keyframe, or None unless the box is before the camera."""
    corners = transform(keyframe.pose.inverse, box.corners)
    if corners[:, 2].min() <= 0:
        return None
    cells = scene.camera.project(corners)
    if not (np.abs(cells) < 10 * max(scene.depth.shape)).all():
        return None
    return cv2.convexHull(np.rint(cells).astype(np.int32)).reshape(-1, 2)
