"""A remembered view, and recognising its place with no guess to start from."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from sal_ros.camera import Camera
from sal_ros.tracking.flow import camera_motion
from sal_ros.tracking.icp import STRIDE, Surface, align

FEATURES = 300
FEWEST_MATCHES = 15
MOST_DIFFERING_BITS = 60
SURE_AGREEMENT = 0.7


@dataclass(eq=False)
class Keyframe:
    surface: Surface
    grey: np.ndarray
    camera: Camera
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))  # camera-to-map
    map: str = ""
    tries: int = 0  # at recognising it, since the last success

    @cached_property
    def gist(self) -> np.ndarray:
        """A tiny picture of unit length, whose products tell which views look alike."""
        tiny = cv2.resize(self.grey, (8, 6), interpolation=cv2.INTER_AREA).ravel().astype(float)
        return (tiny - tiny.mean()) / (np.linalg.norm(tiny - tiny.mean()) + 1e-9)

    @cached_property
    def features(self) -> tuple[np.ndarray, np.ndarray | None]:
        """ORB features' cells and descriptors. They are needed only while track is lost."""
        orb = cv2.ORB.create(FEATURES, nlevels=4, edgeThreshold=16, patchSize=21, fastThreshold=8)
        corners, descriptors = orb.detectAndCompute(self.grey, None)
        return np.array([corner.pt for corner in corners]), descriptors


def recognise(view: Keyframe, keyframe: Keyframe) -> np.ndarray | None:
    """The motion from the view's camera to the keyframe's, if both show the same place."""
    (cells, descriptors), (known_cells, known_descriptors) = view.features, keyframe.features
    if descriptors is None or known_descriptors is None:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(descriptors, known_descriptors)
    pairs = [(m.queryIdx, m.trainIdx) for m in matches if m.distance < MOST_DIFFERING_BITS]
    if len(pairs) < FEWEST_MATCHES:
        return None
    ours, theirs = np.transpose(pairs)
    x, y = np.rint(cells[ours] / STRIDE).astype(int).T
    points = view.camera.rays(cells[ours]) * view.surface.points[y, x, 2:]
    guess = camera_motion(points, known_cells[theirs], keyframe.camera)
    if guess is None:
        return None
    alignment = align(view.surface, keyframe.surface, guess)
    return alignment.motion if alignment.holds and alignment.agreement > SURE_AGREEMENT else None
