"""Measures how well ids and candidates follow the true objects through a sequence."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from sal_ros.evaluation.inventory import InventoryTally
from sal_ros.evaluation.overlaps import label_ious
from sal_ros.evaluation.recall import RIGHT_IOU
from sal_ros.evaluation.truth import Boxes, Masks

FOLLOWING_FRAMES = 3  # A candidate follows an object if it covers it in this many frames.

# Counts of sightings by true object and by the id that covers it, which is 0 if none does.
Pairs = Counter[tuple[object, int]]


class IdentityTally:
    """Counts, frame by frame, which ids and which candidates cover each true object."""

    def __init__(self, candidates: list[dict[str, Any]]) -> None:
        self._owners = {
            id: entry["id"] for entry in candidates for id in [entry["id"], *entry["merged"]]
        }
        self._best_frames = {
            entry["id"]: entry["views"][0]["frame"] if entry["views"] else None
            for entry in candidates
        }
        self._by_id: Pairs = Counter()
        self._by_candidate: Pairs = Counter()
        self._in_best_view: set[object] = set()
        # The inventory is scored only against masks, since boxes cannot tell a part from its whole.
        self._inventory: InventoryTally | None = None

    def add(self, frame: str, truth: Masks | Boxes, labels: np.ndarray, ids: np.ndarray) -> None:
        """Count one frame. The HxW `labels` are indices into `ids`, whose first entry is 0."""
        self._by_id.update(_covering(truth, labels, ids))
        # A candidate's ids form one mask, so that a false merge lowers the score.
        owners, places = np.unique(
            [self._owners.get(id, 0) for id in ids.tolist()], return_inverse=True
        )
        owned = _covering(truth, places[labels], owners)
        self._by_candidate.update(owned)
        self._in_best_view |= {name for name, id in owned if self._best_frames.get(id) == frame}
        if isinstance(truth, Masks):
            self._inventory = self._inventory or InventoryTally(list(self._best_frames))
            self._inventory.add(truth, places[labels], owners)

    @property
    def mask_recall(self) -> float:
        """The percentage of true sightings that some id covers with an IoU above `RIGHT_IOU`."""
        return 100 * sum(n for (_, id), n in self._by_id.items() if id) / self._by_id.total()

    def scores(self) -> dict[str, float]:
        """Return the identity measures by name, and the inventory's if the truth has masks."""
        followed: dict[int, object] = {}
        for (name, id), count in self._by_candidate.most_common():
            if id and count >= FOLLOWING_FRAMES:
                followed.setdefault(id, name)
        return {
            "objects": len({name for name, _ in self._by_id}),
            "live_id_recall": _one_id_each(self._by_id),
            "id_recall": _one_id_each(self._by_candidate),
            "objects_in_a_best_view": len(self._in_best_view),
            "duplicate_candidates": len(followed) - len(set(followed.values())),
            "candidates": len(self._best_frames),
            **(self._inventory.scores() if self._inventory else {}),
        }


def _covering(
    truth: Masks | Boxes, labels: np.ndarray, ids: np.ndarray
) -> list[tuple[object, int]]:
    """Pair each true object's name with the id that covers it, or with 0 if none does."""
    ious = label_ious(truth, labels, with_unlabelled=True)
    best = np.pad(ious, ((0, 0), (1, 0)), constant_values=RIGHT_IOU).argmax(axis=1)
    return list(zip(truth.names, ids[best].tolist(), strict=True))


def _one_id_each(pairs: Pairs) -> float:
    """Return the percentage of sightings that are right if objects and ids match one to one."""
    names, ids = list({name for name, _ in pairs}), list({id for _, id in pairs} - {0})
    counts = np.reshape([[pairs[name, id] for id in ids] for name in names], (len(names), len(ids)))
    return 100 * counts[linear_sum_assignment(counts, maximize=True)].sum() / pairs.total()
