"""Reduces each frame's result to a small record, so that many can wait for the disk."""

from typing import Any, NamedTuple

import numpy as np

from sal_ros.config import OutputConfig
from sal_ros.data.candidate import Candidate, View
from sal_ros.data.detection import Mask
from sal_ros.data.result import Result
from sal_ros.geometry.box import Box
from sal_ros.geometry.camera import Camera
from sal_ros.io.results.entries import box_entry
from sal_ros.io.results.hidden_pixels import encode_hidden
from sal_ros.io.results.image_fingerprint import image_fingerprint
from sal_ros.io.results.label_schedule import LabelSchedule
from sal_ros.io.results.rle import coco_rle
from sal_ros.mapping.gallery import cut_view


class FrameRecord(NamedTuple):
    """The part of one frame's result that a result folder keeps."""

    line: dict[str, Any]  # the frame's line in frames.jsonl
    labels: np.ndarray | None  # the label image, if the line names a file for one
    proposals: dict[str, Any] | None  # the frame's line in proposals.jsonl
    still_objects: list[tuple[View, Box | None]]
    camera: Camera | None
    estimated_camera: Camera | None
    retired: list[Candidate]
    withdrawn: list[int]
    timings: dict[str, float]


class FrameRecords:
    """Makes the record of each frame of a run, with a label image where one is due."""

    def __init__(self, config: OutputConfig, are_stills: bool = False, proposals: int = 0) -> None:
        self._schedule, self._count = LabelSchedule(config, are_stills), 0
        self._are_stills, self._proposals = are_stills, proposals

    def of(self, result: Result, source_name: str | None) -> FrameRecord:
        """Return the record of a frame's result. Call this once for each frame, in order."""
        frame, name, labels = result.frame, None, None
        if self._schedule.is_due(frame, self._count):
            is_wide = any(found.id > np.iinfo(np.uint16).max for found in result.objects)
            name = f"labels/{frame.name}.{'tif' if is_wide else 'png'}"
            labels = result.labels if is_wide else result.labels.astype(np.uint16)
        self._count += 1
        still_objects = [
            (cut_view(found.id, found.score, Mask(found.roi, found.roi_mask), frame), found.box)
            for found in (result.objects if self._are_stills else ())
        ]
        return FrameRecord(
            _frame_line(result, name, source_name),
            labels,
            _proposals_line(result, self._proposals) if self._proposals else None,
            still_objects,
            frame.camera,
            result.estimated_camera,
            result.retired,
            result.withdrawn,
            result.timings,
        )


def _frame_line(result: Result, labels: str | None, source_name: str | None) -> dict[str, Any]:
    return {
        "frame": result.frame.name,
        "source": source_name or result.frame.name,
        **({"camera": result.frame.camera_name} if result.frame.camera_name else {}),
        "stamp_ns": result.frame.stamp_ns,
        "fingerprint": image_fingerprint(result.frame.color),
        "hidden": encode_hidden(result.hidden),
        "labels": labels,
        "world_frame": result.world_frame,
        "pose": None if result.pose is None else result.pose.round(6).tolist(),
        **_rough_pose(result),
        "objects": [
            {
                "id": found.id,
                "score": round(found.score, 4),
                "bbox": found.roi,
                "box": box_entry(found.box),
            }
            for found in result.objects
        ],
    }


def _rough_pose(result: Result) -> dict[str, Any]:
    if (pose := result.rough_pose) is None:
        return {}
    return {"rough_world_frame": result.rough_world_frame, "rough_pose": pose.round(6).tolist()}


def _proposals_line(result: Result, count: int) -> dict[str, Any]:
    proposals = [
        {
            "id": proposal.id,
            "score": round(proposal.score, 5),
            "bbox": proposal.roi,
            "segmentation": coco_rle(proposal, *result.labels.shape),
        }
        for proposal in result.proposals[:count]
    ]
    return {"frame": result.frame.name, "stamp_ns": result.frame.stamp_ns, "proposals": proposals}
