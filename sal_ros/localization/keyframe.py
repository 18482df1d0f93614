"""Defines keyframes, and relocalises an image against one without an initial guess."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.geometry.camera import Camera
from sal_ros.geometry.feature_tracking import camera_motion
from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.poses import Pose
from sal_ros.localization.icp import STRIDE, Alignment, Surface, align

THUMBNAIL_SIZE = (8, 6)
USUAL_GREY = 110  # Images are scaled to this mean, so that the same corners are found in any light.


class RelocalizationRules(NamedTuple):
    """Thresholds for relocalising an image against a keyframe."""

    features: int = 300  # ORB features per image
    most_differing_bits: int = 60  # the most bits of a descriptor's 256 that may differ in a match
    fewest_matches: int = 15  # With fewer, RANSAC finds a pose by chance.
    # The least ICP agreement; stricter than between frames, since a merge cannot be undone.
    agreement: float = 0.7


RELOCALIZATION = RelocalizationRules()


@dataclass(frozen=True, eq=False)
class RgbdImage:
    """A frame reduced to what odometry needs: a surface for ICP, and a grey image for features."""

    surface: Surface
    grey: np.ndarray
    camera: Camera  # the intrinsics of `grey`

    @cached_property
    def thumbnail(self) -> np.ndarray:
        """A global descriptor of unit length. The dot product of two measures their similarity."""
        tiny = cv2.resize(self.grey, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
        centered = tiny.ravel() - tiny.mean()
        return centered / (np.linalg.norm(centered) + 1e-9)

    @cached_property
    def features(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The Nx2 cells and the descriptors of the ORB features, computed on first use."""
        orb = cv2.ORB.create(
            RELOCALIZATION.features, nlevels=4, edgeThreshold=16, patchSize=21, fastThreshold=8
        )
        grey = cv2.convertScaleAbs(self.grey, alpha=USUAL_GREY / max(self.grey.mean(), 1))
        corners, descriptors = orb.detectAndCompute(grey, None)
        return np.array([corner.pt for corner in corners]), descriptors

    def without(self, hidden: np.ndarray, is_sampled: bool = False) -> "RgbdImage":
        """Return the image with no grey value and no depth under a mask of any resolution.

        If the mask `is_sampled` like the surface, the cells between its samples are hidden too.
        """
        size = self.grey.shape[::-1]
        shares = cv2.resize(hidden.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        cells = _dilated(shares > 0, STRIDE if is_sampled else 1)
        if not cells.any():
            return self
        # The mean leaves the thumbnail and the exposure much as they were.
        mean = np.uint8(0 if cells.all() else self.grey[~cells].mean())
        # Lightness, normals and filled holes depend on the cells around a point.
        samples, surface = _dilated(cells, STRIDE)[::STRIDE, ::STRIDE], self.surface
        points, normals = (np.where(samples[..., None], np.float32(0), x) for x in surface[:2])
        shades = np.where(samples, mean, surface.shades)
        surface = Surface.of(
            points, normals, shades, self.camera, surface.noise, surface.degeneracy
        )
        return RgbdImage(surface, np.where(cells, mean, self.grey), self.camera)


@dataclass(eq=False)
class Keyframe:
    """An image with its pose, against which later frames are aligned."""

    image: RgbdImage
    pose: Pose
    odometer: float  # the camera's path length at the time, as `MapCorrection` defines it
    hidden: float = 0.0  # the share of the image that dynamic pixels took up
    tries: int = 0  # attempts to relocalise against this keyframe since the last success
    # True for a keyframe of an earlier visit, which drift corrections of this visit do not move.
    is_earlier: bool = False
    storable: RgbdImage | None = None  # the image without its private pixels, once they are known

    def of_earlier_visit(self) -> "Keyframe":
        """Return a copy that is marked as belonging to an earlier visit."""
        return Keyframe(
            self.image, self.pose, 0.0, self.hidden, is_earlier=True, storable=self.storable
        )

    def correct(self, correction: MapCorrection) -> None:
        """Move the keyframe's pose and odometer reading by a map correction."""
        if self.is_earlier and correction.world == correction.target:
            return
        self.pose = correction.applied_to(self.pose, self.odometer)
        self.odometer = min(self.odometer, correction.highest_reading)


def _dilated(mask: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)).view(bool)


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
    (cells, descriptors), (known_cells, known_descriptors) = image.features, known.features
    if descriptors is None or known_descriptors is None:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(descriptors, known_descriptors)
    rules = RELOCALIZATION
    pairs = [(m.queryIdx, m.trainIdx) for m in matches if m.distance < rules.most_differing_bits]
    if len(pairs) < rules.fewest_matches:
        return None
    ours, theirs = np.transpose(pairs)
    x, y = np.rint(cells[ours] / STRIDE).astype(int).T
    points = image.camera.rays(cells[ours]) * image.surface.points[y, x, 2:]
    guess = camera_motion(points, known_cells[theirs], known.camera)
    if guess is None:
        return None
    alignment = align(image.surface, known.surface, guess)
    return alignment.motion if shows_same_place(alignment) else None
