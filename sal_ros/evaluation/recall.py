"""Recall and precision against the number of proposals."""

from pathlib import Path

import numpy as np

RIGHT_IOU = 0.5
REPORTED_COUNTS = (10, 20, 50)


class RecallCurves:
    """Recall and precision curves, whose entry n holds for each frame's n + 1 best proposals."""

    def __init__(self, length: int) -> None:
        self._length = length
        # For each true object in each frame, the curve of its best IoU among the first proposals.
        self._sightings: list[np.ndarray] = []
        # The best IoU curve of each true object, over all of its frames.
        self._objects: dict[object, np.ndarray] = {}
        self._proposed = np.zeros(length)

    def add(self, names: list[object], ious: np.ndarray) -> None:
        """Count one frame. `ious` has a row per true object and a column per ranked proposal."""
        self._proposed += np.minimum(np.arange(1, self._length + 1), ious.shape[1])
        best = np.maximum.accumulate(
            np.pad(ious, ((0, 0), (0, self._length - ious.shape[1]))), axis=1
        )
        for name, curve in zip(names, best, strict=True):
            self._sightings.append(curve)
            self._objects[name] = np.maximum(curve, self._objects.get(name, 0))

    def curves(self) -> dict[str, np.ndarray]:
        """Return the curves by name, in per cent. Only one proposal per object counts as right."""
        hits = np.array(self._sightings) >= RIGHT_IOU
        return {
            "recall": 100 * hits.mean(axis=0),
            "distinct_recall": 100
            * (np.array(list(self._objects.values())) >= RIGHT_IOU).mean(axis=0),
            "precision": 100 * hits.sum(axis=0) / np.maximum(self._proposed, 1),
        }

    def scores(self) -> dict[str, float]:
        """Return the curves' values at the reported counts, and the mean best IoU, in per cent."""
        counts = sorted(
            {count for count in (*REPORTED_COUNTS, self._length) if count <= self._length}
        )
        scores = {
            f"{name}_at_{count}": curve[count - 1]
            for name, curve in self.curves().items()
            for count in counts
        }
        return {
            **scores,
            f"mean_best_iou_at_{self._length}": 100 * np.mean(self._sightings, axis=0)[-1],
        }

    def plot(self, path: Path) -> None:
        """Draw the curves into an image file."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6.4, 4), layout="constrained")
        axes = figure.add_subplot(xlabel="proposals per frame", ylabel="per cent", ylim=(0, 102))
        labels = ("recall per frame", "recall of distinct objects", "precision")
        for label, curve in zip(labels, self.curves().values(), strict=True):
            axes.plot(np.arange(1, self._length + 1), curve, label=label)
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(path, dpi=150)
