"""Labelled sequences, simulated or filmed from real photographs, for the last two models."""

import dataclasses

import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros import Frame
from sal_ros.simulation.shots import Shot, close_walk, desk_shots, room_walk
from sal_ros.simulation.wearer import STEP, first_person_clips
from training.collages import Labelled
from training.photo_clips import film_photo
from training.pictures import ZOOM, picture_labels
from training.room_photos import photo_names, read_photo
from training.scenes import close_sensor, random_sensor
from training.sources import Sources

# The kinds of walks that seeds give in turn, by whether the frames have depth.
KINDS = {
    True: ("photo", "room", "photo", "desk", "photo", "clutter", "photo", "room", "photo"),
    False: ("photo", "wearer", "photo", "room", "photo", "wearer", "photo", "desk", "wearer"),
}
# The most frames of each kind. Only a walk that comes back to things shows that a brief track is
# usually a piece or a second copy of a longer one.
FRAMES = {"photo": 80, "room": 200, "desk": 140, "clutter": 30, "wearer": 40}
SHORTEST = 0.25  # as a share of those
FRAME_STEP = 0.2  # seconds
POSE_ERROR = 0.004  # metres and radians


def kind_of(has_depth: bool, seed: int) -> str:
    """Return which of `KINDS` a seed's walk is."""
    return KINDS[has_depth][seed % len(KINDS[has_depth])]


def labelled_walk(
    sources: Sources, has_depth: bool, held_out: bool, seed: int, count: int = 0
) -> list[Labelled]:
    """Return a walk with stamps and, if it has depth, with poses that have a little noise.

    Without a `count`, it has a random length. Its labels are numbered like `Picture.labels`, and
    stay with their objects.
    """
    rng, kind = np.random.default_rng(seed), kind_of(has_depth, seed)
    count = count or round(FRAMES[kind] * rng.uniform(SHORTEST, 1))
    if kind == "photo":
        name = rng.choice(photo_names("calibration" if held_out else "trees"))
        walk = film_photo(read_photo(sources, name), rng, count, ZOOM)
    else:
        shots = _simulated(sources, kind, seed, count)
        together = dataclasses.replace(shots[0], labels=np.array([s.labels for s in shots]))
        frames = (dataclasses.replace(shot.frame, pose=shot.pose) for shot in shots)
        walk = [*map(Labelled, frames, picture_labels(together))]

    def recorded(number: int, frame: Frame) -> Frame:
        stamp_ns = round(1e9 * number * (STEP if kind == "wearer" else FRAME_STEP))
        if frame.pose is None or not has_depth:
            return Frame(frame.color, stamp_ns=stamp_ns)
        error = np.eye(4)
        error[:3, :3] = Rotation.from_rotvec(rng.normal(0, POSE_ERROR, 3)).as_matrix()
        error[:3, 3] = rng.normal(0, POSE_ERROR, 3)
        return dataclasses.replace(frame, stamp_ns=stamp_ns, pose=frame.pose @ error)

    return [Labelled(recorded(n, frame), labels) for n, (frame, labels) in enumerate(walk)]


def _simulated(sources: Sources, kind: str, seed: int, count: int) -> list[Shot]:
    scene = seed, count, sources.assets, ZOOM
    if kind == "room":
        return list(room_walk(*scene, random_sensor))
    if kind == "desk":
        return list(desk_shots(*scene, random_sensor, is_walk=True))
    if kind == "clutter":
        return close_walk(*scene, seed % 2 == 0, close_sensor)
    return next(first_person_clips(seed, 1, count, sources.assets, ZOOM))
