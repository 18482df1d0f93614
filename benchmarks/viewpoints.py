"""`python -m benchmarks.viewpoints FOLDER ...`: whether the viewpoints show their candidates.

Each folder is a result, or a recording with depth, which is run first with the default settings.
A candidate is placed if it has a box and is not gone. Its viewpoint is on the path if it is within
`TOLERANCE` of a frame's pose, since corrections of the map move viewpoints and not `frames.jsonl`.
Those on the path are counted by how near to the image's middle the box's centre projects: within
an angle of the optical axis, or within the middle share of the image's width and height. In
brackets are the candidates for which any pose of the whole path would do, even through a wall.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.command import run_command
from benchmarks.tables import print_rows
from sal_ros.geometry.box import transform
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.io.results.files import CANDIDATES, FRAMES, RUN

TOLERANCE = 0.1  # metres plus radians
ANGLES, SHARES = (30, 25), (0.8, 0.5)  # degrees, and shares of the image's sides
COLUMNS = ["placed", "on the path", *(f"within {angle}°" for angle in ANGLES)]
COLUMNS += [f"middle {share:.0%}" for share in SHARES]


def judge(result: Path) -> list[object]:
    """Return the cells of `COLUMNS` for the result of one camera."""
    camera = Camera(**json.loads((result / RUN).read_text())["intrinsics"][""])
    frames = [json.loads(line) for line in (result / FRAMES).read_text().splitlines()]
    size = np.array(frames[0]["fingerprint"].partition(":")[0].split("x"), int)
    path = [
        Pose(np.array(each["pose"]), CoordinateFrame.named(each["world_frame"]))
        for each in frames
        if each["pose"]
    ]
    entries = json.loads((result / CANDIDATES).read_text())["candidates"]
    placed = [each for each in entries if each["box"] and each["state"] != "gone"]
    on_path, (ours, possible) = 0, np.zeros((2, len(ANGLES + SHARES)), int)
    for entry in placed:
        center, world = entry["box"]["center"], entry["box"]["frame_id"]
        poses = [each for each in path if each.world.name == world]
        possible += _are_central(center, poses, camera, size).any(axis=0)
        if (viewpoint := entry["viewpoint"]) and viewpoint["frame_id"] == world:
            matrix = pose_matrix(viewpoint["position"], viewpoint["orientation"])
            pose = Pose(matrix, CoordinateFrame.named(world))
            if any(pose.distance_to(each) < TOLERANCE for each in poses):
                on_path += 1
                ours += _are_central(center, [pose], camera, size)[0]
    return [len(placed), on_path, *(f"{a} ({b})" for a, b in zip(ours, possible, strict=True))]


def _are_central(
    center: list[float], poses: list[Pose], camera: Camera, size: np.ndarray
) -> np.ndarray:
    """Return for each pose whether a point passes each of `ANGLES` and `SHARES`."""
    local = np.reshape([transform(each.inverse, np.array(center)) for each in poses], (-1, 3))
    angles = np.degrees(np.arctan2(np.hypot(local[:, 0], local[:, 1]), local[:, 2]))
    shares = np.where(angles < 90, np.abs(2 * camera.project(local) / size - 1).max(axis=1), np.inf)
    return np.hstack([angles[:, None] < ANGLES, shares[:, None] < SHARES])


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
