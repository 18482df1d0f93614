"""Simulated sequences for fitting what judges whole tracks."""

import dataclasses

import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros.simulation.shots import Shot, close_walk, room_walk
from training.sources import Sources

ZOOM = 0.5  # straight at the grid's size
ROOM_FRAMES, CLOSE_FRAMES = 50, 20
CLOSE_EVERY = 3  # of the walks
FRAME_NS = 200_000_000
POSE_ERROR = 0.004  # metres and radians


def simulated_walk(sources: Sources, seed: int) -> list[Shot]:
    """Its frames have stamps, and poses that are slightly off."""
    if seed % CLOSE_EVERY == 0:
        shots = close_walk(seed, CLOSE_FRAMES, sources.assets, ZOOM)
    else:
        shots = list(room_walk(seed, ROOM_FRAMES, sources.assets, ZOOM))
    rng, walk = np.random.default_rng(seed), []
    for number, shot in enumerate(shots):
        error = np.eye(4)
        error[:3, :3] = Rotation.from_rotvec(rng.normal(0, POSE_ERROR, 3)).as_matrix()
        error[:3, 3] = rng.normal(0, POSE_ERROR, 3)
        frame = dataclasses.replace(shot.frame, stamp_ns=number * FRAME_NS, pose=shot.pose @ error)
        walk.append(dataclasses.replace(shot, frame=frame))
    return walk
