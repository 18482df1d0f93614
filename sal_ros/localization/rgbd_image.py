"""The image that odometry works on, and relocalisation against one without an initial guess."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.keyframe import Picture, thumbnail_of
from sal_ros.geometry.box import transform
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.feature_tracking import camera_motion
from sal_ros.localization.icp import STRIDE, Alignment, Surface, align

USUAL_GREY = 110  # Images are scaled to this mean, so that the same corners are found in any light.
FAR = 5.0  # metres


class RelocalizationRules(NamedTuple):
    """Thresholds for relocalising an image against a keyframe."""

    features: int = 300  # ORB features per image
    most_differing_bits: int = 60  # the most bits of a descriptor's 256 that may differ in a match
    fewest_matches: int = 15  # With fewer, RANSAC finds a pose by chance.
    inlier_error: float = 2.5  # cells
    # The least ICP agreement; stricter than between frames, since a merge cannot be undone.
    agreement: float = 0.7


RELOCALIZATION = RelocalizationRules()


@dataclass(frozen=True, eq=False)
class RgbdImage:
    """A frame reduced to what odometry needs: a surface for ICP, and a grey image for features."""

    surface: Surface
    grey: np.ndarray
    camera: Camera  # the intrinsics of `grey`

    @classmethod
    def of(cls, picture: Picture) -> "RgbdImage":
        """Decompress a keyframe's picture."""
        scene, camera = picture.scene(), picture.camera
        grey = np.ascontiguousarray(cv2.cvtColor(scene.color, cv2.COLOR_RGB2Lab)[..., 0])
        depth = (scene.depth * ~scene.hidden)[::STRIDE, ::STRIDE]
        y, x = STRIDE * np.indices(depth.shape).reshape(2, -1)
        rays = camera.rays(np.column_stack([x, y])).astype(np.float32).reshape(*depth.shape, 3)
        points, normals = rays * depth[..., None], picture.unit_normals()
        return cls(Surface.of(points, normals, grey, camera, scene.noise), grey, camera)

    @cached_property
    def thumbnail(self) -> np.ndarray:
        """A global descriptor of unit length. The dot product of two measures their similarity."""
        return thumbnail_of(self.grey)

    @cached_property
    def features(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The Nx2 cells and the descriptors of the ORB features, computed on first use."""
        orb = cv2.ORB.create(
            RELOCALIZATION.features, nlevels=4, edgeThreshold=16, patchSize=21, fastThreshold=8
        )
        grey = cv2.convertScaleAbs(self.grey, alpha=USUAL_GREY / max(self.grey.mean(), 1))
        corners, descriptors = orb.detectAndCompute(grey, None)
        return np.array([corner.pt for corner in corners]), descriptors


def shows_same_place(alignment: Alignment) -> bool:
    """Return whether an alignment is good enough to close a loop or merge coordinate frames."""
    agreement = alignment.agreement * (1 - alignment.changed)
    return (
        alignment.is_valid
        and not alignment.is_unconstrained
        and agreement > RELOCALIZATION.agreement
    )


def relocalize(image: RgbdImage, known: RgbdImage) -> np.ndarray | None:
    """Return the 4x4 motion from `image` to `known`, or None unless both show the same place."""
    points, known_cells = _matches(image, known)
    if len(points) < RELOCALIZATION.fewest_matches:
        return None
    guess = camera_motion(points, known_cells, known.camera)
    if guess is None:
        return None
    alignment = align(image.surface, known.surface, guess)
    return alignment.motion if shows_same_place(alignment) else None


def count_inliers(image: RgbdImage, known: RgbdImage, motions: list[np.ndarray]) -> list[int]:
    """Count the matched features that each 4x4 motion from `image` to `known` explains.

    A feature without depth is taken to be far away, as the background often is.
    """
    points, known_cells = _matches(image, known, missing_depth=FAR)
    counts = []
    for motion in motions:
        moved = transform(motion, points)
        errors = np.linalg.norm(known.camera.project(moved) - known_cells, axis=1)
        counts.append(int(((errors < RELOCALIZATION.inlier_error) & (moved[:, 2] > 0)).sum()))
    return counts


def _matches(
    image: RgbdImage, known: RgbdImage, missing_depth: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the Nx3 points of the image's matched features, and their Nx2 cells in `known`."""
    (cells, descriptors), (known_cells, known_descriptors) = image.features, known.features
    if descriptors is None or known_descriptors is None:
        return np.empty((0, 3)), np.empty((0, 2))
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(descriptors, known_descriptors)
    most = RELOCALIZATION.most_differing_bits
    pairs = [(each.queryIdx, each.trainIdx) for each in matches if each.distance < most]
    ours, theirs = np.array(pairs, int).reshape(-1, 2).T
    x, y = np.rint(cells[ours] / STRIDE).astype(int).T
    depths = image.surface.points[y, x, 2:]
    return image.camera.rays(cells[ours]) * np.where(depths, depths, missing_depth), known_cells[
        theirs
    ]
