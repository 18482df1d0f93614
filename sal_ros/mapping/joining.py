"""Lists the objects that a user has merged as one candidate."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from sal_ros.data.candidate import Candidate, Change, State
from sal_ros.data.cloud import Cloud
from sal_ros.geometry.box import Box

T = TypeVar("T")


class Summary(NamedTuple):
    """The facts of a candidate that follow from those of its parts, named as in `Candidate`."""

    id: int
    merged: tuple[int, ...]
    score: float
    state: State
    first_seen_ns: int
    last_seen_ns: int
    sightings: int
    is_held: bool
    was_handled: bool
    change: Change | None
    box: Box | None  # It may be unscaled.


class Joined(NamedTuple):
    """Several parts as one candidate. The numbers are indices into the parts."""

    summary: Summary
    latest: int  # the part that was last seen
    in_box: list[int]  # the parts that the box encloses, the largest first
    earlier: int  # the part that says where the candidate was at the earlier visit


def grouped(parts: Iterable[T], ids_of: Callable[[T], tuple[int, int]]) -> list[list[T]]:
    """Return the parts of each candidate, the one whose id it has first.

    `ids_of` returns a part's own id and its `Marks.part_of`.
    """
    groups = defaultdict(list)
    for part in parts:
        id, whole = ids_of(part)
        groups[whole or id].append(((id != whole, id), part))
    return [[part for _, part in sorted(g, key=lambda each: each[0])] for g in groups.values()]


def join(parts: Sequence[Summary]) -> Joined:
    """Sum up parts, which may be pieces of one thing, copies of it, or its places over time."""

    def recency(index: int) -> tuple[bool, bool, int]:
        part = parts[index]  # The stamps of two visits may be unrelated.
        return part.state is not State.GONE, part.change is not Change.NOT_SEEN, part.last_seen_ns

    order = sorted(range(len(parts)), key=recency, reverse=True)
    latest = parts[order[0]]
    alike = [i for i in order if (parts[i].state is State.GONE) == (latest.state is State.GONE)]
    in_box, box = _enclose({i: own for i in alike if (own := parts[i].box)})
    known = [i for i in order if parts[i].change not in (None, Change.ADDED, Change.FIRST_SEEN)]
    earlier, change = (known or order)[0], latest.change
    if earlier != order[0]:  # What seemed new is known from the earlier visit.
        was_elsewhere = earlier not in alike or (parts[earlier].box and earlier not in in_box)
        has_moved = was_elsewhere or parts[earlier].change is Change.MOVED
        change = Change.MOVED if has_moved else Change.UNCHANGED
        change = Change.GONE if latest.state is State.GONE else change
    summary = Summary(
        id=parts[0].id,
        merged=tuple(sorted({id for p in parts for id in (p.id, *p.merged)} - {parts[0].id})),
        score=max(part.score for part in parts),
        state=State.VISIBLE if any(p.state is State.VISIBLE for p in parts) else latest.state,
        first_seen_ns=min(parts[i].first_seen_ns for i in known or order),
        last_seen_ns=latest.last_seen_ns,
        sightings=sum(part.sightings for part in parts),
        is_held=any(part.is_held for part in parts),
        was_handled=any(part.was_handled for part in parts),
        change=change,
        box=box,
    )
    return Joined(summary, order[0], in_box or order[:1], earlier)


def joined_candidates(objects: list[Candidate], wholes: dict[int, int]) -> list[Candidate]:
    """Return the objects with the parts of each candidate joined, in no particular order.

    `wholes` maps the id of each part in the map to that of its candidate.
    """
    if not wholes:
        return objects
    objects = [_resting_on_whole(each, wholes) for each in objects]
    groups = grouped(objects, lambda each: (each.id, each.marks.part_of))
    return [parts[0] if len(parts) == 1 else _joined_candidate(parts) for parts in groups]


def _resting_on_whole(part: Candidate, wholes: dict[int, int]) -> Candidate:
    def support_of(_: int) -> int | None:
        support = part.rests_on and wholes.get(part.rests_on, part.rests_on)
        return None if support == wholes.get(part.id) else support

    return dataclasses.replace(part, _support_of=support_of)


def _joined_candidate(parts: list[Candidate]) -> Candidate:
    facts = [name for name in Summary._fields if name != "box"]
    summaries = [
        Summary(**{name: getattr(p, name) for name in facts}, box=p.box or p.unscaled_box)
        for p in parts
    ]
    summary, latest, in_box, earlier = join(summaries)
    clouds = [cloud for i in in_box if (cloud := parts[i]._cloud) and cloud.box]
    cloud = None
    if clouds and summary.box:
        points, colors, weights = (
            np.concatenate([getattr(each, name) for each in clouds])
            for name in ("points", "colors", "weights")
        )
        cloud = Cloud(clouds[0].frame_id, points, colors, weights, clouds[0].supports, summary.box)
    views = sorted((view for part in parts for view in part._views), key=lambda v: -v.quality)
    events = (event for part in parts for event in part.history)
    return dataclasses.replace(
        parts[latest],
        **{name: getattr(summary, name) for name in facts},
        _views=tuple(views[: max(len(part._views) for part in parts)]),
        _cloud=cloud,
        _triangulated=None if cloud else summary.box,
        _support_of=lambda _: next(filter(None, (parts[i].rests_on for i in in_box)), None),
        _before=parts[earlier]._before,
        viewpoint=parts[in_box[0]].viewpoint,
        history=tuple(sorted(events, key=lambda event: (event.visit, event.stamp_ns))),
    )


def _enclose(boxes: dict[int, Box]) -> tuple[list[int], Box | None]:
    """Return the keys of the first box and of those that adjoin it, and a box around them.

    A box that lies further away is a place that the thing has left, or a copy that drift has made.
    """
    if not boxes:
        return [], None
    near = [next(iter(boxes))]
    for index in near:  # The list grows meanwhile.
        near += [key for key in boxes if key not in near and _adjoin(boxes[index], boxes[key])]
    near.sort(key=lambda key: -boxes[key].size.prod())
    largest = boxes[near[0]]
    corners = np.concatenate([boxes[key].corners for key in near])
    offsets = (corners - largest.center) @ largest.rotation
    low, high = offsets.min(axis=0), offsets.max(axis=0)
    center = largest.center + largest.rotation @ (low + high) / 2
    return near, Box(largest.frame_id, center, largest.rotation, high - low)


def _adjoin(first: Box, second: Box) -> bool:
    """Return whether the spheres around two boxes overlap."""
    reach = (np.linalg.norm(first.size) + np.linalg.norm(second.size)) / 2
    distance = np.linalg.norm(first.center - second.center)
    return first.frame_id == second.frame_id and bool(distance < reach)
