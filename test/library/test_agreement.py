"""The comparison of `make arm` accepts rounding and other ids, and nothing more."""

import json

import cv2
import numpy as np
import pytest

from benchmarks.agreement import main


def write(parent, ids=(1, 2), width=20, x=0.0, side=0.1, listed=2):
    folder = parent / "run"
    folder.mkdir(parents=True)
    labels = np.zeros((10, 60), np.uint16)
    labels[:, :width], labels[:, 40:] = ids
    cv2.imwrite(str(folder / "0.png"), labels)
    (folder / "frames.jsonl").write_text(json.dumps({"labels": "0.png"}))
    boxes = [{"center": [x + offset, 0, 1], "size": [side, 0.2, 0.3]} for offset in (0, 1)]
    entries = [{"id": id, "merged": [], "box": box} for id, box in zip(ids, boxes, strict=True)]
    entries = sorted(entries[:listed], key=lambda entry: entry["id"])
    (folder / "candidates.json").write_text(json.dumps({"candidates": entries}))
    return parent


def test_other_ids_and_small_differences_agree(tmp_path):
    assert main(write(tmp_path / "a"), write(tmp_path / "b", (7, 3), width=19, x=0.005)) == 0


@pytest.mark.parametrize("change", [{"width": 17}, {"x": 0.02}, {"side": 0.12}, {"listed": 1}])
def test_another_mask_box_or_count_does_not_agree(tmp_path, change):
    assert main(write(tmp_path / "a"), write(tmp_path / "b", **change)) == 1


def test_two_empty_inventories_prove_nothing(tmp_path):
    assert main(write(tmp_path / "a", listed=0), write(tmp_path / "b", listed=0)) == 1
