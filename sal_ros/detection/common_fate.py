"""Joins the parts of a hand-held object that move together, however different they look."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import SAMPLES
from sal_ros.detection.cell_index import CellIndex
from sal_ros.detection.segmentation.graph import Graph
from sal_ros.detection.selection import Selection
from sal_ros.geometry.optical_flow import Flow


class FateRules(NamedTuple):
    """Thresholds for joining objects that move together."""

    surroundings: float = 2.0  # the distance at which the background is sampled, in object radii
    # Cells by which an object must have moved since the last detected frame.
    least_motion: float = 2.0
    # The difference in flow that is allowed, over the larger object's speed.
    most_difference: float = 0.5
    # A person must touch this share of one object's outline, or the motion may be just parallax.
    least_contact: float = 0.1


FATE = FateRules()


def joined_by_motion(selection: Selection, graph: Graph, index: CellIndex, flow: Flow) -> Selection:
    """Merge adjacent objects that move alike while a person touches one. The larger one stays."""
    is_touched = selection.ranking.measures["outer_person"][selection.chosen] > FATE.least_contact
    if not is_touched.any():
        return selection
    members, motions = selection.members.copy(), _own_motions(selection.members, index, flow)
    speeds, areas = np.linalg.norm(motions, axis=1), members @ graph.regions["area"]
    moving = np.flatnonzero(speeds > FATE.least_motion)
    flows = {row: _median_flow(index.sample(members[row]).cells, flow) for row in moving}
    for first, second in combinations(moving, 2):
        whole, part = (first, second) if areas[first] > areas[second] else (second, first)
        ours, theirs = members[whole][graph.ends], members[part][graph.ends]
        is_alike = np.linalg.norm(flows[whole] - flows[part]) < FATE.most_difference * speeds[whole]
        if is_alike and is_touched[[whole, part]].any() and (ours & theirs[:, ::-1]).any():
            members[whole], members[part] = members[whole] | members[part], False
    kept = members.any(axis=1)
    owners = (np.arange(1, kept.sum() + 1) @ members[kept]).astype(np.int32)
    return Selection(
        selection.ranking, selection.chosen[kept], members[kept], owners.take(index.patches)
    )


def _own_motions(members: np.ndarray, index: CellIndex, flow: Flow) -> np.ndarray:
    """Return the motion of each of N sets of patches against its surroundings, as Nx2 cells.

    Medians are used because a hand's flow spills over onto what is next to it.
    """
    if not len(members):
        return np.empty((0, 2))
    size, cells = np.array(flow.own_motion.shape[1::-1]), (index.sample(m).cells for m in members)
    inside = np.array([each[np.arange(SAMPLES) * len(each) // SAMPLES] for each in cells])
    inside = inside * size / flow.later.shape[::-1]
    spokes = inside - inside.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(spokes, axis=2, keepdims=True) + 1e-6
    reach = FATE.surroundings * lengths.max(axis=1, keepdims=True)
    around = inside + spokes * (reach / lengths - 1)
    x, y = np.moveaxis(np.clip([inside, around], 0, size - 1).astype(int), -1, 0)
    return np.subtract(*np.median(flow.own_motion[y, x], axis=2))


def _median_flow(cells: np.ndarray, flow: Flow) -> np.ndarray:
    return np.median(flow.sources_of(cells) - cells, axis=0)
