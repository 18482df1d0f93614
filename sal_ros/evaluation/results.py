"""Scores a whole result folder against its ground truth."""

from pathlib import Path
from typing import Any

import numpy as np

from sal_ros.errors import InputError
from sal_ros.evaluation.alignment import AlignmentTally
from sal_ros.evaluation.identity import IdentityTally
from sal_ros.evaluation.objects import ObjectScores, objects_are_right, score_objects
from sal_ros.evaluation.overlaps import proposal_ious
from sal_ros.evaluation.recall import RecallCurves
from sal_ros.evaluation.truth import Boxes, Masks, Truth
from sal_ros.io.images import read_image
from sal_ros.io.label_images import LabelRuns
from sal_ros.io.results.files import earlier_run, read_candidates, read_frame_lines, read_lines
from sal_ros.runtime.progress import tracked

# Above this recall, in per cent, the truth belongs to the result however rough the outlines are.
CHANCE_RECALL = 50


def evaluate(result: Path, truth_path: Path, plot: Path | None = None) -> dict[str, float]:
    """Return a result's measures by name, with shares in per cent.

    The recall curves are drawn to `plot` if it is given and the result has proposals.
    """
    run, truth = earlier_run(result), Truth(truth_path)
    if run is None:
        raise InputError(f"{result} is no result folder. Give the --out folder of 'sal-ros run'.")
    tally = IdentityTally(read_candidates(result))
    curves = RecallCurves(run["proposals"]) if run.get("proposals") else None
    alignment = AlignmentTally()
    proposal_lines = read_lines(result / "proposals.jsonl")
    object_scores, true_counts, found_counts, are_right = [], [], [], []

    for line in tracked(read_frame_lines(result), "Evaluating", run.get("frames_read")):
        proposals: list[dict[str, Any]] = next(proposal_lines, {"proposals": []})["proposals"]
        frame_truth = truth.of(line["source"])
        if frame_truth is None or not line["labels"]:
            continue
        image = read_image(result / line["labels"])
        _check_size(frame_truth, image.shape, line["source"], truth)
        runs = LabelRuns(image)
        ids, labels = runs.ids, runs.replaced(np.arange(len(runs.ids)))
        tally.add(line["frame"], frame_truth, labels, ids)
        true_counts.append(len(frame_truth.names))
        # The published measures for stills ignore what lies wholly where nobody has labelled.
        counted = labels
        if run.get("stills") and isinstance(frame_truth, Masks):
            counted = labels[frame_truth.known]
        found_counts.append(np.count_nonzero(np.bincount(counted.ravel())[1:]))
        if isinstance(frame_truth, Masks):
            object_scores.append(score_objects(frame_truth, labels))
            alignment.add(frame_truth, labels)
            are_right += objects_are_right(frame_truth, labels)
        if curves:
            # In stills, equal labels in two frames are not one object.
            names = [
                (line["frame"], name) if run.get("stills") else name for name in frame_truth.names
            ]
            curves.add(names, proposal_ious(frame_truth, proposals))

    _check_coverage(true_counts, result, truth)
    if alignment.is_by_chance and tally.mask_recall < CHANCE_RECALL:
        raise InputError(
            f"{truth.path} labels other frames than those of {result}: its outlines meet the "
            "result's no more often than by chance. Give the labels of this recording."
        )
    scores: dict[str, Any] = {
        "frames": len(true_counts),
        "labelled_frames_not_in_result": len(truth) - len(true_counts),
        "true_per_frame": np.mean(true_counts),
        "found_per_frame": np.mean(found_counts),
        "mask_recall" if object_scores else "box_recall": tally.mask_recall,
    }
    if object_scores:
        scores |= dict(zip(ObjectScores._fields, 100 * np.mean(object_scores, axis=0), strict=True))
        scores["precision"] = 100 * np.mean(are_right or 0)
    if not run.get("stills"):
        scores |= tally.scores()
    if curves:
        scores |= curves.scores()
        if plot:
            curves.plot(plot)
    return {
        name: value if isinstance(value, int) else round(float(value), 3)
        for name, value in scores.items()
    }


def _check_size(labelled: Masks | Boxes, shape: tuple[int, ...], frame: str, truth: Truth) -> None:
    height, width = shape
    if isinstance(labelled, Masks) and labelled.labels.shape != shape:
        problem = "its labels are {1}x{0}".format(*labelled.labels.shape)
    elif isinstance(labelled, Boxes) and (labelled.corners[:, :2] >= (width, height)).any():
        problem = "one of its boxes lies outside that"
    else:
        return
    raise InputError(
        f"The frame {frame} is {width}x{height} pixels, but in {truth.path} {problem}. "
        "Label the frames at their own size."
    )


def _check_coverage(true_counts: list[int], result: Path, truth: Truth) -> None:
    if not true_counts:
        raise InputError(
            f"No frame with a label image in {result} has ground truth in {truth.path}. "
            "Name the true labels after the frames, as frames.jsonl lists them."
        )
    if not any(true_counts):
        raise InputError(
            f"{truth.path} marks no object. In label images 0 is the background, 255 is not "
            "labelled, and each object has another value of its own."
        )
