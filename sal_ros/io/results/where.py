"""Puts each candidate's place into words, such as "on the table, next to the laptop".

The words follow from the entries of `candidates.json` alone, so they can be made again whenever a
label changes. Nothing here imports Numba.
"""

import functools
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from sal_ros.data.event import LEFT, LOST_IN_HAND
from sal_ros.geometry.poses import CoordinateFrame

Entry = dict[str, Any]


class PlaceRules(NamedTuple):
    """The lengths at which one word gives way to another, in metres."""

    next_to: float = 0.3  # the widest gap to a neighbour, or to the edge of a surface
    near: float = 1.0
    contact: float = 0.1  # by which a thing's foot may miss the height of what it stands on
    # A thing whose foot is lower may well reach the floor unseen, as a chair's legs do.
    raised: float = 0.7
    usual_size: float = 0.25  # of a thing, which gives a scale to a map from colour alone


PLACES = PlaceRules()
COMPARED = 12  # For each thing, the gaps to so many of the nearest centres are measured.
_AT_ONCE = 500  # things whose gaps are measured in one step
_CONTAINER = re.compile(
    r"\b(bag|basket|bin|bowl|box|bucket|crate|cup|drawer|jar|mug|pan|pot|sink|vase)$", re.I
)
_NEEDS_NO_ARTICLE = re.compile(r"(the|an?|my|our|your|his|her|their|\S+['\u2019]s?) ", re.I)


class _Boxes(NamedTuple):
    """The boxes of N things in one coordinate frame."""

    centers: np.ndarray  # Nx3
    axes: np.ndarray  # Nx3x3, whose columns reach from the centre to the faces

    def reaches(self, directions: np.ndarray) -> np.ndarray:
        """Return how far each box extends from its centre along NxKx3 or 1xKx3 unit vectors."""
        return np.abs(directions @ self.axes).sum(axis=2)

    def gaps(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the gap between each pair of rows, as the widest along some likely directions."""
        ours, theirs = (_Boxes(self.centers[rows], self.axes[rows]) for rows in (first, second))
        offsets = (theirs.centers - ours.centers)[..., None]
        directions = np.concatenate([offsets, ours.axes, theirs.axes], axis=2).transpose(0, 2, 1)
        directions /= np.linalg.norm(directions, axis=2, keepdims=True) + 1e-12
        distances = np.abs(directions @ offsets)[..., 0]
        gaps = distances - ours.reaches(directions) - theirs.reaches(directions)
        return np.maximum(gaps.max(axis=1), 0)


class _Level(NamedTuple):
    """Where a thing is in relation to a surface, in metres."""

    surface: Entry
    gap: float  # from its centre to the outline, seen from above; 0 within it
    foot: float  # its lowest and highest points above the surface
    top: float


def set_where(entries: Sequence[Entry], surfaces: Sequence[Entry]) -> None:
    """Set `where` in each entry: its place in words, or None if nothing is known of it.

    `entries` and `surfaces` are the lists `candidates` and `surfaces` of `candidates.json`, of any
    release. For a thing that is gone, the words say where it was.
    """
    scene = Scene(entries, surfaces)
    for entry in entries:
        entry["where"] = scene.describe(entry) or None


def where_of(entry: Entry, entries: Sequence[Entry], surfaces: Sequence[Entry]) -> str:
    """Return the words that `set_where` gives one of the entries, from those around it alone."""
    if not entry.get("box"):  # A map without a scale takes one from all of its things.
        return Scene(entries, surfaces).describe(entry)
    frame_id, center = entry["box"]["frame_id"], entry["box"]["center"]
    placed = [e for e in entries if _box(e).get("frame_id") == frame_id and _is_in_place(e)]
    placed.sort(key=lambda each: math.dist(center, _box(each)["center"]))
    around = [entry, *[e for e in placed if e.get("label")][:COMPARED]]
    around += [e for e in placed if not e.get("label")][:COMPARED]
    owners = {id: each for each in entries for id in (*each.get("merged", ()), each["id"])}
    around += filter(None, map(owners.get, (entry.get("last_seen") or {}).get("beside", ())))
    needed = {}
    while around:  # What these rest on says which surface they share.
        each = around.pop()
        if each["id"] not in needed:
            needed[each["id"]] = each
            around += filter(None, [owners.get(each.get("rests_on"))])
    return Scene([*needed.values()], surfaces).describe(entry)


class Scene:
    """The entries of a result, with the neighbours and the surfaces around each."""

    def __init__(self, entries: Sequence[Entry], surfaces: Sequence[Entry]) -> None:
        self._surfaces = {each["id"]: each for each in surfaces}
        self._present = {
            id: each
            for each in entries
            if _is_in_place(each)
            for id in (*each.get("merged", ()), each["id"])
        }
        self._groups: list[tuple[list[Entry], _Boxes]] = []
        self._levels: dict[int, list[_Level]] = defaultdict(list)
        for (frame_id, _), group in _by_coordinate_frame(entries).items():
            boxes = _boxes_of(group, CoordinateFrame.named(frame_id).is_metric)
            self._groups.append((group, boxes))
            self._find_levels(group, boxes, [e for e in surfaces if e["frame_id"] == frame_id])
        self._under = {each["id"]: self._surface_under(each) for each in entries}

    def describe(self, entry: Entry) -> str:
        """Return the words for an entry's place, which are empty if nothing is known."""
        if entry.get("held"):
            return "held by the robot"
        if _is_in_hand(entry):
            return ", ".join(["in somebody's hand", *self._seen_beside(entry)])
        words = [*self._supports(entry), *self._neighbour(entry)]
        return ", ".join(words or self._seen_beside(entry) or self._bearings(entry))

    def gap_to(self, entry: Entry, how: str, things: set[int], surfaces: set[int]) -> float | None:
        """Return an entry's gap to some things or surfaces, or None if it does not lie so to any.

        `how` is "on", "in", "near", "under" or "above", and the sets hold ids.
        """
        is_on = (self._surface_under(entry) or {}).get("id") in surfaces
        lower = self._present.get(entry.get("rests_on"), {}).get("id")
        if how in ("on", "in"):
            return 0 if is_on or lower in things else None
        levels = [each for each in self._levels[entry["id"]] if each.surface["id"] in surfaces]
        others = [
            (gap, other)
            for gap, other in self._neighbours[entry["id"]]
            if other["id"] in things and other is not entry and gap < PLACES.near
        ]
        if how == "near":
            gaps = [gap for gap, _ in others]
            gaps += [
                e.gap
                for e in levels
                if not is_on and e.gap < PLACES.near and e.foot < PLACES.contact
            ]
            return min(gaps, default=None)
        sign = 1 if how == "above" else -1
        is_over_level = any(not e.gap and min(sign * e.foot, sign * e.top) > 0 for e in levels)
        pairs = ((entry, other)[::sign] for _, other in others)
        return 0 if is_over_level or any(_is_above(*each) for each in pairs) else None

    @functools.cached_property
    def _neighbours(self) -> dict[int, list[tuple[float, Entry]]]:
        """Each thing's neighbours with their gaps. Asking what is on something needs none."""
        neighbours = defaultdict(list)
        for group, boxes in self._groups:
            for row, other, gap in _near_pairs(group, boxes):
                neighbours[group[row]["id"]].append((gap, group[other]))
        return neighbours

    def _find_levels(self, group: list[Entry], boxes: _Boxes, surfaces: list[Entry]) -> None:
        # Offsets from a thing keep their precision, however far away the origin is.
        origin = boxes.centers[0]
        for direction, alike in itertools.groupby(surfaces, lambda each: each["up"]):
            up, offsets = np.array(direction, float), boxes.centers - origin
            level = np.linalg.svd(up[None])[2][1:].T
            plan = KDTree(offsets @ level)
            for surface in alike:
                corners = np.array(surface["outline"], float) - origin
                middle = corners.mean(axis=0)
                outline = (corners - middle) @ level
                reach = np.linalg.norm(outline, axis=1).max() + PLACES.near
                rows = plan.query_ball_point(middle @ level, reach)
                near = _Boxes(offsets[rows] - middle, boxes.axes[rows])
                halves, contour = near.reaches(up[None, None])[:, 0], outline.astype(np.float32)
                places, heights = (near.centers @ level).tolist(), near.centers @ up
                for row, place, height, half in zip(rows, places, heights, halves, strict=True):
                    gap = max(-cv2.pointPolygonTest(contour, place, True), 0)
                    self._levels[group[row]["id"]].append(
                        _Level(surface, gap, height - half, height + half)
                    )

    def _supports(self, entry: Entry) -> Iterator[str]:
        """Yield what a thing stands on, or else how it lies to the furniture and the floor."""
        if lower := self._present.get(entry.get("rests_on")):
            yield f"{'in' if _contains(lower, entry) else 'on'} {_name(lower, entry)}"
        surface = self._under[entry["id"]]
        if surface:
            yield f"on {_surface_name(surface)}"
        if not lower and (not surface or _is_floor(surface)):
            furniture = self._furniture(entry)
            yield from furniture or ([] if surface else self._height(entry, PLACES.raised))

    def _surface_under(self, entry: Entry) -> Entry | None:
        """Return the surface under a thing, or under the stack that the thing is part of."""
        passed = {entry["id"]}
        while (lower := self._present.get(entry.get("rests_on"))) and lower["id"] not in passed:
            passed.add((entry := lower)["id"])
        if surface := self._surfaces.get(entry.get("surface")):
            return surface
        # The map names no surface for what is gone, and a floor goes on where it was not seen.
        levels = (
            each
            for each in self._levels[entry["id"]]
            if abs(each.foot) < PLACES.contact
            and (
                _is_floor(each.surface) or (entry["state"] == "gone" and each.gap < PLACES.contact)
            )
        )
        level = min(levels, key=lambda each: each.gap + abs(each.foot), default=None)
        return level.surface if level else None

    def _furniture(self, entry: Entry) -> list[str]:
        """Return the words for a thing under, above or by the nearest surface that is no floor."""
        found = []
        for surface, gap, foot, top in self._levels[entry["id"]]:
            step = max(foot, -top, 0)
            if _is_floor(surface) or gap > PLACES.next_to or step > PLACES.near:
                continue
            if not gap and step > PLACES.contact:
                found.append((step, "above" if foot > 0 else "under", surface))
            elif foot < PLACES.contact:
                found.append((gap + step, "by", surface))
        if not found:
            return []
        _, word, surface = min(found, key=lambda each: each[0])
        return [f"{word} {_surface_name(surface)}"]

    def _height(self, entry: Entry, least: float) -> list[str]:
        levels = self._levels[entry["id"]]
        floors = (each for each in levels if _is_floor(each.surface) and each.foot > 0)
        floor = min(floors, key=lambda each: each.gap + each.foot, default=None)
        if not floor or floor.foot < least:
            return []
        return [f"about {floor.foot:.1f} m above the floor"]

    def _neighbour(self, entry: Entry) -> list[str]:
        """Return the words for the neighbour that helps most in finding a thing."""

        def is_beside(gap: float, other: Entry) -> bool:
            shares_level = self._under[entry["id"]] is self._under[other["id"]]
            return gap < PLACES.next_to and shares_level and not any(map(_is_rough, (entry, other)))

        def rank(gap: float, other: Entry) -> tuple[bool, bool, bool, float]:
            label = other.get("label")
            return not label, label == entry.get("label"), not is_beside(gap, other), gap

        others = (
            (gap, other)
            for gap, other in self._neighbours[entry["id"]]
            if gap < PLACES.near
            and entry["id"] not in (other["id"], other.get("rests_on"))
            and other["id"] != entry.get("rests_on")
        )
        best = min(others, key=lambda each: rank(*each), default=None)
        if not best:
            return []
        return [f"{'next to' if is_beside(*best) else 'near'} {_name(best[1], entry)}"]

    def _bearings(self, entry: Entry) -> list[str]:
        """Return the distance to the nearest thing or the height, for one that stands alone."""
        others = [each for each in self._neighbours[entry["id"]] if each[1] is not entry]
        if not (others and entry.get("box")):
            return self._height(entry, 0)
        gap, other = min(others, key=lambda each: (not each[1].get("label"), each[0]))
        return [f"about {max(gap, 1):.0f} m from {_name(other, entry)}"]

    def _seen_beside(self, entry: Entry) -> list[str]:
        """Return the words for a neighbour in the last picture, which needs no map."""
        found = map(self._present.get, (entry.get("last_seen") or {}).get("beside", ()))
        others = (each for each in found if each and each is not entry)
        other = min(others, key=lambda each: not each.get("label"), default=None)
        return [f"seen beside {_name(other, entry)}"] if other else []


def _box(entry: Entry) -> Entry:
    return entry.get("box") or entry.get("unscaled_box") or {}


def _by_coordinate_frame(entries: Sequence[Entry]) -> dict[tuple[str, str], list[Entry]]:
    """Group the placed entries. An object of a still has one sighting, in its image's own frame."""
    groups = defaultdict(list)
    for entry in filter(_box, entries):
        still = entry["views"][0]["frame"] if entry["sightings"] == 1 and entry["views"] else ""
        groups[_box(entry)["frame_id"], still].append(entry)
    return groups


def _boxes_of(entries: list[Entry], is_metric: bool) -> _Boxes:
    centers, orientations, sizes = (
        np.array([_box(each)[name] for each in entries], float)
        for name in ("center", "orientation", "size")
    )
    scale = 1 if is_metric else PLACES.usual_size / (np.median(sizes.max(axis=1)) or 1)
    axes = Rotation.from_quat(orientations).as_matrix() * sizes[:, None] / 2
    return _Boxes(scale * centers, scale * axes)


def _near_pairs(group: list[Entry], boxes: _Boxes) -> Iterator[tuple[int, int, float]]:
    """Yield the row of each thing with that of a neighbour, and the gap between them.

    Named things are searched apart, so that a crowd of unnamed ones cannot hide them.
    """
    for is_named in (True, False):
        rows = np.flatnonzero(
            [_is_in_place(each) and bool(each.get("label")) == is_named for each in group]
        )
        if not len(rows):
            continue
        nearest = KDTree(boxes.centers[rows]).query(boxes.centers, min(COMPARED, len(rows)))[1]
        others = rows[np.reshape(nearest, (len(group), -1))]
        for start in range(0, len(group), _AT_ONCE):
            chunk = others[start : start + _AT_ONCE]
            own, ranks = np.indices(chunk.shape).reshape(2, -1)
            own, theirs = own + start, chunk.ravel()
            gaps = boxes.gaps(own, theirs)
            # The nearest is kept at any distance. It may come after the thing itself.
            is_kept = (gaps < PLACES.near) | (ranks < 2)
            kept = (each[is_kept].tolist() for each in (own, theirs, gaps))
            yield from zip(*kept, strict=True)


def _is_in_hand(entry: Entry) -> bool:
    """Return whether a thing was in a hand when it was last seen."""
    last = (entry.get("handling") or [None])[-1]
    if not last or last["kind"] != LEFT:
        return bool(last)
    return last["reason"] == LOST_IN_HAND and last["stamp_ns"] == entry["last_seen_ns"]


def _is_in_place(entry: Entry) -> bool:
    return entry["state"] != "gone" and not entry.get("held") and not _is_in_hand(entry)


def _is_rough(entry: Entry) -> bool:
    return bool(entry.get("triangulated") or not entry.get("box"))


def _is_floor(surface: Entry) -> bool:
    return surface.get("height_above_floor") == 0


def _contains(lower: Entry, upper: Entry) -> bool:
    """Return whether a thing's foot lies clearly below the rim of a container that it rests on."""
    if not (_CONTAINER.search(lower.get("label") or "") and _box(lower) and _box(upper)):
        return False
    boxes = _boxes_of([lower, upper], is_metric=True)
    up = Rotation.from_quat(_box(lower)["orientation"]).as_matrix()[:, 2]
    halves = boxes.reaches(up[None, None])[:, 0]
    foot = (boxes.centers[1] - boxes.centers[0]) @ up - halves[1]
    return bool(foot < halves[0] / 2)


def _is_above(upper: Entry, lower: Entry) -> bool:
    """Return whether one thing's centre lies over the other's box."""
    offset = np.subtract(_box(upper)["center"], _box(lower)["center"])
    local = Rotation.from_quat(_box(lower)["orientation"]).inv().apply(offset)
    halves = np.divide(_box(lower)["size"], 2)
    return bool((np.abs(local[:2]) < halves[:2]).all() and local[2] > halves[2])


def _name(other: Entry, entry: Entry) -> str:
    """Return what to call `other` in the words for the place of `entry`."""
    if not (label := other.get("label")):
        return f"object {other['id']}"
    if label == entry.get("label") and not _NEEDS_NO_ARTICLE.match(label):
        return f"another {label}"
    return _definite(label)


def _surface_name(surface: Entry) -> str:
    if label := surface.get("label"):
        return _definite(label)
    if _is_floor(surface):
        return "the floor"
    height = surface.get("height_above_floor")
    return f"a surface {100 * height:.0f} cm high" if height else "a surface"


def _definite(label: str) -> str:
    return label if _NEEDS_NO_ARTICLE.match(label) else f"the {label}"
