"""Films a real photograph with a simulated camera, which gives real scenes in many variations."""

import cv2
import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from sal_ros import Camera, Frame
from sal_ros.simulation.render import Rendering
from sal_ros.simulation.shots import FOCAL_RANGE, HEIGHT, WIDTH
from training.collages import Labelled
from training.room_photos import Photo
from training.scenes import random_sensor

VIEW_SHARES = (0.45, 0.95)  # the least and the most of a photograph's height that the camera sees
FRAMES_PER_TURN = 12  # after which a panning camera takes another direction
ROLL = 0.06  # radians, a standard deviation
HOLE_DEPTH = 5.0  # metres; what is taken to lie behind a hole in the photograph's own depth


def film_photo(photo: Photo, rng: Generator, count: int, zoom: float) -> list[Labelled]:
    """Return `count` frames, with poses, of a camera that pans to and fro across the photograph.

    The scene is brought nearer by the factor by which that part is enlarged, so that things keep
    their width and height in metres. A pure rotation needs no surface that the photograph lacks.
    """
    if rng.random() < 0.5:
        photo = Photo._make([*map(np.fliplr, photo[:3]), photo.focal])
    size = np.array(photo.labels.shape[::-1])
    focal, seen = rng.triangular(*FOCAL_RANGE), rng.uniform(*VIEW_SHARES) * size[1] / HEIGHT
    source = Camera(focal * seen, focal * seen, *(size - 1) / 2)
    camera = Camera(focal, focal, (WIDTH - 1) / 2, (HEIGHT - 1) / 2).scaled(zoom)
    depth = cv2.dilate(photo.depth, np.ones((3, 3), np.uint8))  # This closes a sparse pattern.
    photo = photo._replace(
        depth=np.where(photo.depth > 0, photo.depth, depth) * np.float32(source.fx / photo.focal)
    )

    yaw, pitch = np.arctan(size / 2 / source.fx) - np.arctan(np.array([WIDTH, HEIGHT]) / 2 / focal)
    turns = rng.uniform(-1, 1, (2 + count // FRAMES_PER_TURN, 3)) * (pitch, yaw, 2 * ROLL)
    path = PchipInterpolator(np.linspace(0, 1, len(turns)), turns)
    sensor, frames = random_sensor(rng).zoomed(zoom), []
    for angles in path(np.linspace(0, 1, count)):
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("xyz", angles).as_matrix()
        view = _view(photo, source, camera, pose[:3, :3], zoom)
        frame = Frame(sensor.color(view, rng), sensor.depth(view, rng), camera, pose=pose)
        frames.append(Labelled(frame, view.labels.astype(np.uint8)))
    return frames


def _view(
    photo: Photo, source: Camera, camera: Camera, rotation: np.ndarray, zoom: float
) -> Rendering:
    """Return what `camera` sees of the photograph when it is rotated away from `source`."""
    rays = camera.ray_image(round(zoom * HEIGHT), round(zoom * WIDTH))
    x, y, z = np.moveaxis(cv2.transform(rays, source.matrix @ rotation), 2, 0)

    def seen(image: np.ndarray, how: int = cv2.INTER_NEAREST) -> np.ndarray:
        return cv2.remap(image, x / z, y / z, how, borderMode=cv2.BORDER_REFLECT)

    measured = seen(photo.depth) / z
    depth = np.where(measured > 0, measured, np.float32(HOLE_DEPTH))
    down, across = np.gradient(np.log(cv2.blur(depth, (5, 5))))
    return Rendering(
        camera,
        color=seen(photo.color, cv2.INTER_LINEAR).astype(np.float32),
        depth=depth,
        facing=np.maximum(1 / np.sqrt(1 + camera.fx**2 * (down**2 + across**2)), 0.3),
        dropout=2 * (measured == 0).astype(np.float32),
        labels=seen(photo.labels).astype(np.int32),
    )
