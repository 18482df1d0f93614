"""Odometry against a recording's own poses: `python -m benchmarks.odometry SEQUENCE`."""

import dataclasses
import sys
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros import Config, Discovery
from sal_ros.io.sources import open_source


def main(sequence: Path) -> None:
    """Print the odometry's errors in position and rotation against the sequence's poses."""
    frames, discovery = list(open_source(sequence).frames()), Discovery(Config(learned=False))
    results = [discovery.process(dataclasses.replace(frame, pose=None)) for frame in frames]
    truth = np.array([frame.pose for frame in frames])
    # Only the first poses are made to agree; the paths are not fitted to each other.
    errors = np.linalg.inv(truth) @ truth[0] @ np.array([result.pose for result in results])
    centimetres = 100 * np.linalg.norm(errors[:, :3, 3], axis=1)
    degrees = np.degrees(Rotation.from_matrix(errors[:, :3, :3]).magnitude())
    path = np.linalg.norm(np.diff(truth[:, :3, 3], axis=0), axis=1).sum()
    print(f"{len(frames)} frames, {path:.2f} m, {len({r.world_frame for r in results})} map(s)")
    print(f"place: {np.sqrt(np.mean(centimetres**2)):.1f} cm RMS, {centimetres[-1]:.1f} at the end")
    print(f"turn: {np.sqrt(np.mean(degrees**2)):.1f} degrees RMS, {degrees[-1]:.1f} at the end")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
