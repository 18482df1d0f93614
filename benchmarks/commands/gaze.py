"""Colour video of a gaze that wanders over one simulated room after another."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from sal_ros import Frame
from sal_ros.simulation.shots import HEIGHT, WIDTH, random_still

FPS = 30
ROOM_TIME = 15  # seconds
FIRST_SEED = 1_000_000  # No model was fitted on the stills of these seeds.


def gaze() -> Iterator[Frame]:
    """Yield colour frames without end, which pan, turn and zoom over one still after another."""
    for seed in itertools.count(FIRST_SEED):
        room = random_still(seed).frame.color
        for seconds in np.arange(ROOM_TIME * FPS) / FPS:
            turn, zoom = 5 * np.sin(0.9 * seconds), 1.45 + 0.1 * np.sin(0.5 * seconds)
            view = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), turn, zoom)
            view[:, 2] += (90 * np.sin(0.7 * seconds), 50 * np.sin(1.1 * seconds))
            yield Frame(cv2.warpAffine(room, view, (WIDTH, HEIGHT)))
