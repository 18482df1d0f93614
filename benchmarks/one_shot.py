"""Picking from one shot of a triggered camera, on OSD: `python -m benchmarks.one_shot DATA`."""

import dataclasses
import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.tables import print_scores
from sal_ros import Config, Discovery, Frame
from sal_ros.data.close_up import CloseUp
from sal_ros.data.detection import Mask
from sal_ros.data.support import back_project
from sal_ros.evaluation.overlaps import label_ious
from sal_ros.evaluation.truth import Masks, Truth
from sal_ros.geometry.box import transform
from sal_ros.io.sources import open_source

PERIOD = 60 * 10**9  # ns between two shots
LEAST_IOU = 0.5
LEAST_SHARE = 0.95  # of a mask's points
TOLERANCE = 0.01  # metres, for the points of a labelled mask, whose rim has the background's depth


def shots(folder: Path) -> list[Frame]:
    """Return a folder's stills as the frames of one camera that is triggered once a minute."""
    frames = enumerate(open_source(folder).frames(), 1)
    return [dataclasses.replace(frame, stamp_ns=number * PERIOD) for number, frame in frames]


def is_ready(seen: CloseUp) -> bool:
    """Return whether an object has a support, and a box that holds all of its own cloud."""
    return bool(seen.support and seen.box and seen.box.contains(seen.points, 1e-6).all())


def fits(seen: CloseUp, points: np.ndarray) -> bool:
    """Return whether nearly all of Nx3 points lie in an object's box and above its support."""
    if not (seen.support and seen.box):
        return False
    is_above = (points - seen.support.point) @ seen.support.normal > -TOLERANCE
    return bool(min(seen.box.share_of(points, TOLERANCE), is_above.mean()) >= LEAST_SHARE)


def measure(folder: Path, config: Config) -> dict[str, float]:
    """Return the numbers of labelled parts and of returned objects, and shares of them in percent.

    A part is found if an object's mask has an IoU over 0.5 with it. It is ready if that object
    `is_ready`, which flatters us, since the box is fitted to the same cloud. It fits if the box and
    the support also suit the points of the part's labelled mask.
    """
    discovery, truth, counts = Discovery(config), Truth(folder), Counter[str]()
    for frame in shots(folder):
        result = discovery.process(frame, detect=True)
        objects, parts = {each.id: each for each in result.close_ups()}, truth.of(str(frame.name))
        assert isinstance(parts, Masks)
        pose = np.eye(4) if result.pose is None else result.pose
        counts["parts"] += len(parts.names)
        for row, column in np.argwhere(label_ious(parts, result.labels) > LEAST_IOU).tolist():
            seen, mask = objects[column + 1], Mask.cropped(parts.labels == row + 1)
            points = transform(pose, back_project(result.frame, mask)[0])
            counts.update(found=1, ready=int(is_ready(seen)), fit=int(fits(seen, points)))
        solids = [each for each in objects.values() if each.box]
        counts.update(objects=len(objects), solids=len(solids), good=sum(map(is_ready, solids)))
    return {
        "parts": counts["parts"],
        **{f"parts_{name}": 100 * counts[name] / counts["parts"] for name in ("found", "ready")},
        "parts_that_fit": 100 * counts["fit"] / counts["parts"],
        "objects": counts["objects"],
        "objects_ready": 100 * counts["good"] / counts["objects"],
        "objects_with_depth": counts["solids"],
        "of_those_ready": 100 * counts["good"] / counts["solids"],
    }


def as_720p(frame: Frame) -> Frame:
    """Return a 640x480 frame enlarged to twice its size, and cropped to its lower 1280x720."""
    assert frame.depth is not None and frame.camera
    color = cv2.resize(frame.color, None, fx=2, fy=2)[240:]
    depth, camera = frame.depth.repeat(2, axis=0).repeat(2, axis=1)[240:], frame.camera.scaled(2)
    camera = dataclasses.replace(camera, cy=camera.cy - 240)
    return dataclasses.replace(frame, color=color, depth=depth, camera=camera)


def costs(frames: Iterable[Frame], config: Config) -> dict[str, float]:
    """Return the CPU milliseconds for a shot's detection and close-ups, after the first shot."""
    discovery, times = Discovery(config), []
    for frame in frames:
        start = time.process_time()
        result = discovery.process(frame, detect=True)
        detected = time.process_time()
        result.close_ups()
        times.append((detected - start, time.process_time() - detected))
    detection, close_ups = 1000 * np.transpose(times[1:])
    return {
        "median_detection": float(np.median(detection)),
        "median_close_ups": float(np.median(close_ups)),
        "slowest_close_ups": float(close_ups.max()),
    }


def main(folder: Path) -> None:
    """Print the accuracy and the CPU time, on one thread and without the pretrained networks."""
    config, frames = Config(learned=False, threads=1), shots(folder)
    scores = measure(folder, config)
    print_scores("one shot", {folder.name: scores}, [*scores])
    times = {"640x480": costs(frames, config), "1280x720": costs(map(as_720p, frames), config)}
    print_scores("CPU ms", times, [*times["640x480"]])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1], "osd-test"))
