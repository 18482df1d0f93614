"""Selects a frame's objects from its overlapping proposals."""

from typing import NamedTuple

import numpy as np

from sal_ros.detection.ranking.limits import Sample, survey
from sal_ros.detection.ranking.scoring import Ranking
from sal_ros.detection.segmentation.segment import Segmentation
from sal_ros.runtime.kernel import kernel

MAX_TAKEN = 0.2  # the share of an object that better ones may have claimed already
DUPLICATE_IOU = 0.6
SURVEY_SCORE = 0.05  # low, because the models give low scores to unusually large objects


class Selection(NamedTuple):
    """A frame's objects before they have ids, best first."""

    ranking: Ranking
    chosen: np.ndarray  # each object's row in the ranking
    members: np.ndarray  # objects x patches mask, with no patch in two
    cells: np.ndarray  # each cell's object, counted from 1; 0 for none


def select_objects(ranking: Ranking, segmentation: Segmentation, min_score: float) -> Selection:
    """Select the best proposals that reach `min_score` and hardly overlap each other."""
    areas = segmentation.graph.regions["area"].astype(np.int32)
    priorities = np.where(ranking.scores >= min_score, ranking.priorities, -1)
    chosen, owners = choose_objects(ranking.members, priorities, areas, 0.0)
    members = np.arange(1, len(chosen) + 1)[:, None] == owners
    cells = _look_up(owners, segmentation.patches)
    return Selection(ranking, chosen, members, cells)


def reported(selection: Selection, areas: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the best proposals that are not objects, as a mask over patches, and all ratings.

    The ratings are Nx3 score, saliency and convexity, for the objects and then for the others.
    """
    members, measures, *_ = ranking = selection.ranking
    rows = choose_proposals(members, ranking.scores, areas.astype(np.int32), selection.chosen, most)
    saliencies = (measures["contrast_saliency"] + measures["graph_saliency"]) / 2
    ratings = np.column_stack([ranking.scores, saliencies, measures["convexity"]])[rows]
    return members[rows[len(selection.chosen) :]], ratings


def survey_scene(unlimited: Ranking, patch_shapes: np.ndarray) -> dict[str, Sample]:
    """Sample the scene's depths and sizes from a ranking made without depth or size limits."""
    scores, areas = unlimited.scores, patch_shapes["area"].astype(np.int32)
    rows, _ = choose_objects(unlimited.members, scores, areas, SURVEY_SCORE)
    return survey(unlimited.measures[rows], scores[rows], patch_shapes)


@kernel
def _look_up(table: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return `table[image]`, which takes NumPy several times as long with 32-bit indices."""
    indices, values = image.ravel(), np.empty(image.size, table.dtype)
    for cell in range(len(indices)):
        values[cell] = table[np.uint32(indices[cell])]
    return values.reshape(image.shape)


def choose_objects(
    members: np.ndarray, scores: np.ndarray, areas: np.ndarray, min_score: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the best proposals that hardly overlap, and each patch's owner.

    The rows come best first. Owners count those rows from 1, and 0 means none.
    """
    order = np.argsort(-scores, kind="stable")
    return _first_apart(members, order[scores[order] >= min_score], areas)


def choose_proposals(
    members: np.ndarray, scores: np.ndarray, areas: np.ndarray, objects: np.ndarray, most: int
) -> np.ndarray:
    """Return the rows `objects`, then the best that are no duplicates, up to `most` in all."""
    order = np.concatenate([objects, np.argsort(-scores, kind="stable")])
    return _first_distinct(members, order, areas, len(objects), most)


@kernel
def _first_apart(
    members: np.ndarray, order: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take the proposals in `order` that hardly overlap earlier ones, for `choose_objects`."""
    owners = np.zeros(len(areas), np.int32)
    chosen = np.empty(len(members), np.int64)
    count = 0
    for index in order:
        area, taken = 0, 0
        for patch in range(len(areas)):
            area += areas[patch] * members[index, patch]
            taken += areas[patch] * members[index, patch] * (owners[patch] > 0)
        if taken <= MAX_TAKEN * area:
            chosen[count] = index
            count += 1
            for patch in range(len(areas)):
                if members[index, patch] and owners[patch] == 0:
                    owners[patch] = count
    return chosen[:count], owners


@kernel
def _first_distinct(
    members: np.ndarray, order: np.ndarray, areas: np.ndarray, count: int, most: int
) -> np.ndarray:
    """Keep the first `count` rows of `order`, and add later ones that duplicate no kept row."""
    chosen = order.copy()
    for index in order[count:]:
        if count >= most:
            break
        for other in chosen[:count]:
            shared, either = 0, 0
            for patch in range(len(areas)):
                shared += areas[patch] * (members[index, patch] & members[other, patch])
                either += areas[patch] * (members[index, patch] | members[other, patch])
            if shared > DUPLICATE_IOU * either:
                break
        else:
            chosen[count] = index
            count += 1
    return chosen[:count]
