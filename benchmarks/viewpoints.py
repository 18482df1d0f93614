"""`python -m benchmarks.viewpoints FOLDER ...`: whether the viewpoints show their candidates.

Each folder is a result, or a recording with depth, which is run first with the default settings.
A candidate is placed if it has a box and is not gone. Its viewpoint is on the path if it is within
`TOLERANCE` of a frame's pose, since corrections of the map move viewpoints and not `frames.jsonl`.
It is central if the box's centre projects into the middle half of the image's width and height.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.command import run_command
from benchmarks.tables import print_rows
from sal_ros.geometry.box import transform
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.io.results.files import CANDIDATES, FRAMES, RUN

TOLERANCE = 0.1  # metres plus radians
COLUMNS = ["placed", "on the path", "central", "both", "and that frame has it", "both, %"]

Entry = dict[str, Any]


def judge(result: Path) -> list[object]:
    """Return the numbers of `COLUMNS` for the result of one camera."""
    camera = Camera(**json.loads((result / RUN).read_text())["intrinsics"][""])
    frames = [json.loads(line) for line in (result / FRAMES).read_text().splitlines()]
    entries = json.loads((result / CANDIDATES).read_text())["candidates"]
    placed = [each for each in entries if each["box"] and each["state"] != "gone"]
    verdicts = [_verdicts(each, frames, camera) for each in placed]
    counts = np.reshape(verdicts, (-1, 4)).sum(axis=0).astype(int).tolist()
    return [len(placed), *counts, 100 * counts[2] / max(len(placed), 1)]


def _verdicts(entry: Entry, frames: list[Entry], camera: Camera) -> list[bool]:
    viewpoint, box = entry.get("viewpoint"), entry["box"]
    if not (viewpoint and viewpoint["frame_id"] == box["frame_id"]):
        return [False] * 4
    world = CoordinateFrame.named(box["frame_id"])
    pose = Pose(pose_matrix(viewpoint["position"], viewpoint["orientation"]), world)
    gaps = [
        pose.distance_to(Pose(np.array(each["pose"]), world))
        if each.get("pose") and each["world_frame"] == world.name
        else np.inf
        for each in frames
    ]
    nearest, is_on_path = frames[np.argmin(gaps)], min(gaps) < TOLERANCE
    size = np.array(nearest["fingerprint"].partition(":")[0].split("x"), int)
    center = transform(pose.inverse, np.array([box["center"]]))
    is_central = center[0, 2] > 0 and (np.abs(camera.project(center) / size - 0.5) < 0.25).all()
    has_it = any(each["id"] in (entry["id"], *entry["merged"]) for each in nearest["objects"])
    return [is_on_path, is_central, is_on_path and is_central, is_on_path and is_central and has_it]


def main(folders: list[Path]) -> None:
    """Print a row for each result or recording."""
    rows = []
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            result = folder if (folder / CANDIDATES).exists() else Path(scratch, "result")
            if result != folder:
                run_command("run", folder, "--out", result)
            rows.append([folder.name, *judge(result)])
    print_rows(["sequence", *COLUMNS], rows)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main([Path(each) for each in sys.argv[1:]])
