"""Simulated sequences for fitting the confirmation model."""

import dataclasses

import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros import Frame
from sal_ros.simulation.shots import Shot, close_walk, room_walk
from sal_ros.simulation.wearer import STEP, first_person_clips
from training.sources import Sources

ZOOM = 0.5  # renders directly at the size of the detector's grid
ROOM_FRAMES, CLOSE_FRAMES, WEARER_FRAMES = 50, 20, 26
CLOSE_EVERY = 3  # One walk in so many is about clutter; the others are through a room.
FRAME_NS, STEP_NS = 200_000_000, round(STEP * 1e9)
POSE_ERROR = 0.004  # metres and radians


def simulated_walk(sources: Sources, seed: int) -> list[Shot]:
    """Return an RGB-D walk whose frames have stamps, and poses with a little noise."""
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


def color_walk(sources: Sources, seed: int) -> list[Shot]:
    """Return a walk with stamps but no depth or poses. Even seeds give a first-person clip."""
    if seed % 2:
        shots, step = simulated_walk(sources, seed), FRAME_NS
    else:
        shots, step = (
            next(first_person_clips(seed, 1, WEARER_FRAMES, sources.assets, ZOOM)),
            STEP_NS,
        )
    frames = (Frame(shot.frame.color, stamp_ns=n * step) for n, shot in enumerate(shots))
    return [dataclasses.replace(s, frame=frame) for s, frame in zip(shots, frames, strict=True)]
