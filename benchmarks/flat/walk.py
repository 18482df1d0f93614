"""Films a walk around the flat's loop, with poses that drift like a robot's odometry."""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import brentq

from benchmarks.flat.world import LOOP, Flat, build_flat, on_loop
from sal_ros import Frame
from sal_ros.simulation.render import Renderer
from sal_ros.simulation.scene import look_at
from sal_ros.simulation.sensor import Sensor

HEIGHT, WIDTH, FOCAL = 240, 320, 262.5  # pixels; the field of view is a Kinect's
PERIOD = 200_000_000  # ns
STEP = 0.2  # metres between frames, which makes 1 m/s; beside a display the camera slows to half
OVERLAP = 5.0  # metres that are walked a second time, which include the first table
EYE_LEVEL = 1.35  # metres
LOOKING = (0.0, 3.2)  # The camera faces a display that is between so many metres ahead.
DRIFT = 0.02  # the error of the given position at the end of the loop, as a share of its length
SCALE_ERROR = 0.005  # the odometry's constant error of scale, and the deviation of its varying one
HEADING_WANDER = 0.3  # the deviation of the heading's drift rate, as a share of its mean


class Walk(NamedTuple):
    """A walk's frames with their ground truth. It can be pickled."""

    frames: list[Frame]  # with the drifting poses, in the coordinate frame "odom"
    labels: list[np.ndarray]  # HxW for each frame: the number of each pixel's thing from 1, or 0
    poses: np.ndarray  # Nx4x4, the true camera-to-world poses
    centers: np.ndarray  # Tx3, the true centres of the things in the order of their numbers

    def without_poses(self) -> "Walk":
        """Return the same walk with frames that have no poses."""
        return self._replace(frames=[dataclasses.replace(each, pose=None) for each in self.frames])


def film_walk(seed: int) -> Walk:
    """Build the flat of that seed, and return the frames of one loop and a few metres more."""
    rng = np.random.default_rng(seed)
    flat = build_flat(rng)
    ways = _ways(flat)
    poses = _true_poses(flat, ways)
    renderer, sensor = Renderer(flat.scene), Sensor().zoomed(0.5)
    frames, labels = [], []
    for number, (pose, given) in enumerate(zip(poses, _drifted(poses, ways, rng), strict=True)):
        view = renderer.render(pose, FOCAL, HEIGHT, WIDTH)
        color, depth = sensor.color(view, rng), sensor.depth(view, rng)
        stamp = 10**12 + number * PERIOD
        frames.append(Frame(color, depth, view.camera, stamp, pose=given, world_frame="odom"))
        labels.append(view.labels.clip(0).astype(np.uint8))
    return Walk(frames, labels, poses, np.array([each.center for each in flat.scene.objects]))


def _ways(flat: Flat) -> np.ndarray:
    """Return the metres that have been walked at each frame."""
    ways = [0.0]
    while ways[-1] < LOOP + OVERLAP:
        to_display = min(abs(at - ways[-1] % LOOP) for at in flat.displays)
        ways.append(ways[-1] + STEP * float(np.interp(to_display, (0.6, 1.4), (0.5, 1))))
    return np.array(ways)


def _true_poses(flat: Flat, ways: np.ndarray) -> np.ndarray:
    """Return the Nx4x4 poses of a camera that turns smoothly to each display that it passes."""
    eyes, angles = [], []
    for way in ways:
        eye = on_loop(way)[:3, 3] + (0, 0, EYE_LEVEL)
        target = on_loop(way + 3)[:3, 3] + (0, 0, EYE_LEVEL / 3)
        for at, middle in flat.displays.items():
            if LOOKING[0] < (at - way) % LOOP < LOOKING[1]:
                target = middle
        eyes.append(eye)
        x, y, z = target - eye
        angles.append((np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))))
    yaws, pitches = gaussian_filter1d(np.unwrap(np.transpose(angles)), 4, mode="nearest")
    gazes = np.column_stack([np.cos(yaws), np.sin(yaws), np.tan(pitches)])
    return np.array([look_at(eye, eye + gaze) for eye, gaze in zip(eyes, gazes, strict=True)])


def _drifted(poses: np.ndarray, ways: np.ndarray, rng: Generator) -> np.ndarray:
    """Return the Nx4x4 poses that odometry reports, which errs by `DRIFT` after one loop.

    Each step is a little too long or short, and turns a little too far. Both errors have a constant
    part, and a part that varies over some metres. Height and tilt stay exact, as on wheels.
    """
    noise = gaussian_filter1d(rng.standard_normal((2, len(poses) - 1)), 3 / STEP)
    noise = (noise - noise.mean(axis=1, keepdims=True)) / noise.std(axis=1, keepdims=True)
    scale_sign, heading_sign = rng.choice([-1, 1], 2)
    places = poses[:, 0, 3] + 1j * poses[:, 1, 3]
    steps = np.diff(places) * (1 + SCALE_ERROR * (scale_sign + noise[0]))
    headings = heading_sign * np.cumsum([0, *np.diff(ways) * (1 + HEADING_WANDER * noise[1])])

    def path(rate: float) -> np.ndarray:
        """Return the places x + iy if the heading drifts by `rate` radians per metre."""
        return places[0] + np.cumsum([0, *steps * np.exp(1j * rate * headings[1:])])

    end = np.abs(ways - LOOP).argmin()
    rate = brentq(lambda rate: abs(path(rate)[end] - places[end]) - DRIFT * LOOP, 0, 1 / LOOP)
    level = (poses[:, 0] + 1j * poses[:, 1]) * np.exp(1j * rate * headings)[:, None]
    level[:, 3] = path(rate)
    return np.stack([level.real, level.imag, poses[:, 2], poses[:, 3]], axis=1)
