"""Writes simulated shots to disk as a frame set, with their true masks and poses."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from sal_ros.io.images import encode_image
from sal_ros.simulation.shots import Shot

TRUE_POSES = "true_poses.txt"


def write_frame_set(shots: Iterable[Shot], folder: Path) -> None:
    """Write `color/`, `depth/`, `labels/`, `camera_info.yaml` and the true poses into `folder`.

    The poses are only for evaluation: opening the folder as a source does not read them.
    """
    for name in ("color", "depth", "labels"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    with (folder / TRUE_POSES).open("w", encoding="utf-8") as poses:
        print(
            "# frame x y z qx qy qz qw: camera-to-world, from the sal_ros simulator",
            file=poses,
            flush=True,
        )
        for number, (frame, labels, pose) in enumerate((s.frame, s.labels, s.pose) for s in shots):
            assert frame.depth is not None and frame.camera is not None
            images = {
                "color": frame.color,
                "depth": np.rint(1000 * np.nan_to_num(frame.depth)).astype(np.uint16),
                "labels": np.maximum(labels, 0).astype(np.uint8),
            }
            for name, image in images.items():
                (folder / name / f"{number:06d}.png").write_bytes(encode_image(image))
            values = [*pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat()]
            print(f"{number:06d}", *(f"{value:.6f}" for value in values), file=poses)
            calibration = {
                "image_width": labels.shape[1],
                "image_height": labels.shape[0],
                "camera_matrix": {
                    "rows": 3,
                    "cols": 3,
                    "data": frame.camera.matrix.ravel().tolist(),
                },
            }
    (folder / "camera_info.yaml").write_text(yaml.safe_dump(calibration), encoding="utf-8")
