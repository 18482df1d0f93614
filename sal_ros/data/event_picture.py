"""The small, compressed picture that shows where an object was seen, picked up or left."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from sal_ros.data.detection import Mask, Roi
from sal_ros.data.privacy import blanked

LONGEST_SIDE = 480  # pixels
MOST_BYTES = 40_000
CROP_MARGIN = 0.15  # share of the object's longer side, as around a view
# A dark line under a bright one shows on any background. Each has an RGB colour and a width.
_OUTLINES = (((0, 0, 0), 4), ((255, 230, 0), 2))


@dataclass(frozen=True)
class EventPicture:
    """A frame, or a part of it, with an object outlined and all that is private blanked.

    Attributes:
        jpeg: The picture as the content of a JPEG file. It may be smaller than `region`.
        region: The part of the frame that it shows, in the frame's pixels.
    """

    jpeg: bytes = field(repr=False)
    region: Roi

    @classmethod
    def of(
        cls, color: np.ndarray, region: Roi, outline: Sequence[np.ndarray] = ()
    ) -> "EventPicture":
        """Keep a `region` of an already blanked RGB frame, with an outline from `outline_of`."""
        return cls(_encoded(_outlined(_reduced(color[region.slices]), region, outline)), region)

    def outlined(self, outline: Sequence[np.ndarray]) -> "EventPicture":
        """Return the picture with an outline from `outline_of` drawn in."""
        return EventPicture(_encoded(_outlined(self.image, self.region, outline)), self.region)

    @property
    def image(self) -> np.ndarray:
        """The picture as an HxWx3 uint8 RGB image."""
        bgr = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
        return cv2.cvtColor(np.asarray(bgr), cv2.COLOR_BGR2RGB)

    def without(self, hidden: np.ndarray) -> "EventPicture":
        """Return the picture with the pixels of a mask of the whole frame blanked."""
        part, covered = hidden[self.region.slices], np.zeros(self.region[:1:-1], np.float32)
        if not part.any():
            return self
        covered[: part.shape[0], : part.shape[1]] = part
        image = self.image
        shrunk = cv2.resize(covered, image.shape[1::-1], interpolation=cv2.INTER_AREA)
        return EventPicture(_encoded(blanked(image, shrunk > 0)), self.region)

    def cropped(self, roi: Roi) -> "EventPicture":
        """Return only the close surroundings of an object whose box in the frame is `roi`."""
        region = surroundings(roi, self.region)
        if region == self.region:
            return self
        image = self.image
        zoom = image.shape[1] / self.region.width
        x, y = int(zoom * (region.x - self.region.x)), int(zoom * (region.y - self.region.y))
        part = Roi(x, y, max(int(zoom * region.width), 1), max(int(zoom * region.height), 1))
        return EventPicture(_encoded(image[part.slices]), region)


def surroundings(roi: Roi, limits: Roi) -> Roi:
    """Return a box with the margin of a view, as far as it lies within `limits`."""
    margin = round(CROP_MARGIN * max(roi.width, roi.height))
    x, y = max(roi.x - margin, limits.x), max(roi.y - margin, limits.y)
    right = min(roi.x + roi.width + margin, limits.x + limits.width)
    bottom = min(roi.y + roi.height + margin, limits.y + limits.height)
    return Roi(x, y, right - x, bottom - y)


def outline_of(mask: Mask) -> Sequence[np.ndarray]:
    """Return the outer contours of a mask, in the frame's pixels."""
    inside, corner = mask.inside.astype(np.uint8), mask.roi[:2]
    return cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner)[0]


def _outlined(image: np.ndarray, region: Roi, outline: Sequence[np.ndarray]) -> np.ndarray:
    """Draw contours into an image that shows a `region` of their frame, and return the image."""
    zoom = image.shape[1] / region.width
    contours = [((each + 0.5 - region[:2]) * zoom).astype(np.int32) for each in outline]
    for line_color, width in _OUTLINES:
        cv2.polylines(image, contours, True, line_color, width, cv2.LINE_AA)
    return image


def _reduced(image: np.ndarray) -> np.ndarray:
    """Return a copy of an image with no side above `LONGEST_SIDE`."""
    zoom = min(LONGEST_SIDE / max(image.shape), 1)
    size = max(round(image.shape[1] * zoom), 1), max(round(image.shape[0] * zoom), 1)
    # Linear steps of at most a half skip no pixel, and are far quicker than averaging over areas.
    while max(image.shape) > 2 * LONGEST_SIDE and min(image.shape[:2]) > 1:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size)


def _encoded(rgb: np.ndarray) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    for quality in (80, 50, 20, 5):
        jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
        if len(jpeg) <= MOST_BYTES:
            break
    return jpeg
