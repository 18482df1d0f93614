"""Converts masks to run lengths and back."""

from typing import Any

import numpy as np

from sal_ros.data.detection import Roi
from sal_ros.data.proposal import Proposal
from sal_ros.runtime.kernel import kernel


def run_lengths(mask: np.ndarray) -> np.ndarray:
    """Return the lengths of a mask's alternating runs, row by row, starting with a false run."""
    return _runs(mask.flatten())


@kernel
def _runs(flat: np.ndarray) -> np.ndarray:
    """Return the uint32 run lengths of a flat boolean array. The first run is false, or empty."""
    runs, count, start = np.empty(len(flat) + 1, np.uint32), 0, 0
    for index in range(len(flat)):
        if flat[index] != count & 1:
            runs[count], count, start = index - start, count + 1, index
    runs[count] = len(flat) - start
    return runs[: count + 1].copy()


def mask_of_runs(runs: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return the HxW mask of `run_lengths`, such as the `mask` of a `sal_ros/Proposal` message."""
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)


def column_runs(roi: Roi, roi_mask: np.ndarray, height: int, width: int) -> list[int]:
    """Return the run lengths, column by column, of a frame that is false outside the `roi`."""
    columns = np.zeros((roi.width, height), bool)
    columns[:, roi.slices[0]] = roi_mask.T
    runs = run_lengths(columns).tolist()
    runs[0] += roi.x * height
    if after := (width - roi.x - roi.width) * height:
        runs += [after] if len(runs) % 2 == 0 else [runs.pop() + after]
    return runs


def coco_rle(proposal: Proposal, height: int, width: int) -> dict[str, object]:
    """Encode a proposal's mask in a frame of this size as COCO's compressed RLE.

    That format has column-major runs, written as differences in a base-32 text.
    """
    runs = column_runs(proposal.roi, proposal.roi_mask, height, width)
    text = []
    for index, run in enumerate(runs):
        value, more = run - runs[index - 2] if index > 2 else run, True
        while more:
            digit, value = value & 0x1F, value >> 5
            more = value != (-1 if digit & 0x10 else 0)
            text.append(chr(48 + digit + 0x20 * more))
    return {"size": [height, width], "counts": "".join(text)}


def mask_of_coco_rle(rle: dict[str, Any]) -> np.ndarray:
    """Decode COCO's compressed RLE to an HxW boolean mask."""
    runs: list[int] = []
    value = shift = 0
    for code in rle["counts"].encode():
        digit = code - 48
        value, shift = value | (digit & 0x1F) << shift, shift + 5
        if not digit & 0x20:
            value -= (1 << shift) if digit & 0x10 else 0
            runs.append(value + runs[-2] if len(runs) > 2 else value)
            value = shift = 0
    height, width = rle["size"]
    return mask_of_runs(np.array(runs), width, height).T
