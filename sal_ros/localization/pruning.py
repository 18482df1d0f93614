"""Drops redundant keyframes, so that their number follows the space seen and not the time spent."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from sal_ros.data.keyframe import Keyframe
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.localization.keyframe_graph import KeyframeGraph


class PruningRules(NamedTuple):
    """Limits on the keyframes that share a view. Lengths are as in `Columns.view_distances`."""

    superseding: float = 0.35  # within which a later visit's keyframe replaces an earlier one's
    same_view: float = 0.15
    most_of_one_view: int = 4  # in one visit, before a scene that keeps changing
    most_worlds: int = 30  # that one visit's odometry may begin and never join to another


PRUNING = PruningRules()


def drop_superseded(graph: KeyframeGraph) -> None:
    """Drop each keyframe whose view the last visit has taken again."""
    columns = graph.columns
    is_latest = columns.visits == columns.visits.max(initial=0)
    has_picture = np.array([bool(each.picture) for each in columns.keyframes], bool)
    for row in np.flatnonzero(~is_latest):
        keyframe = columns.keyframes[row]
        may_replace = is_latest & (has_picture >= has_picture[row])
        distances = np.where(may_replace, columns.view_distances(keyframe.pose), np.inf)
        if distances.min() < PRUNING.superseding:
            graph.drop(keyframe.id, int(columns.ids[distances.argmin()]))


def drop_crowded(graph: KeyframeGraph, new: Keyframe, in_use: set[int]) -> None:
    """Drop a keyframe of this visit if too many share the view of the `new` one.

    The first of them stays, since it shows how the place began, and so do those `in_use`.
    """
    columns = graph.columns
    is_own = (columns.visits == graph.visit) & np.isin(columns.paths, [0, new.path])
    ids = columns.ids[is_own & (columns.view_distances(new.pose) < PRUNING.same_view)].tolist()
    spare = [id for id in ids[1:] if id != new.id and id not in in_use]
    if spare and len(ids) > PRUNING.most_of_one_view:
        graph.drop(spare[0], new.id)


def drop_world(graph: KeyframeGraph, world: CoordinateFrame) -> None:
    """Drop all keyframes in one coordinate frame."""
    for id in graph.columns.ids[graph.columns.worlds == world.name].tolist():
        graph.drop(id)


def drop_surplus_world(graph: KeyframeGraph, path: int) -> None:
    """Drop the smallest of the coordinate frames that a camera has lost, if they are too many."""
    others = {each.pose.world for each in graph.keyframes.values() if each.path != path}
    sizes = Counter(each.pose.world for each in graph.keyframes.values())
    lost = [world for world in sizes if world.is_estimated and world not in others]
    if len(lost) > PRUNING.most_worlds:
        drop_world(graph, min(lost, key=sizes.__getitem__))
