"""Blanks pictures that were taken before a workspace or an ignore mask applied to them."""

import dataclasses
from dataclasses import dataclass, field

import numpy as np

from sal_ros.data.candidate import View
from sal_ros.data.detection import Roi
from sal_ros.data.event import Event
from sal_ros.data.footprint import Footprint
from sal_ros.data.keyframe import Keyframe
from sal_ros.data.look import Look, Subject
from sal_ros.data.privacy import Privacy, blanked


@dataclass(frozen=True, eq=False)
class Redaction:
    """What to blank in earlier pictures: all outside a workspace, and each camera's ignore mask."""

    privacy: Privacy | None = None
    ignored: dict[str, np.ndarray] = field(default_factory=dict)
    stride: int = 1  # a mask's pixels along the side of a keyframe's cell

    def hidden_in_view(self, camera_name: str, roi: Roi, mask: np.ndarray | None) -> np.ndarray:
        """Return the pixels to blank in a view whose object has that `mask`, if it is known.

        A view has no depth, so a workspace leaves nothing of it but its object.
        """
        hidden = np.full((roi.height, roi.width), bool(self.privacy))
        if mask is not None:
            hidden &= ~mask
        for ignored in self._masks_of(camera_name):
            part = ignored[roi.slices]
            hidden[: part.shape[0], : part.shape[1]] |= part
        return hidden

    def view(self, view: View) -> View:
        """Return the view with its private pixels blanked. An empty place has no object to keep."""
        view = dataclasses.replace(view)  # The original must not keep its unpacked arrays.
        roi = view.roi._replace(height=view.image.shape[0], width=view.image.shape[1])
        hidden = self.hidden_in_view(view.camera_name, roi, view.mask & (view.quality > 0))
        return dataclasses.replace(view, _image=blanked(view.image, hidden))

    def may_touch(self, subject: Subject, look: Look) -> bool:
        """Return whether an embedding may be of pixels that are to be blanked."""
        scale = self.stride if subject.is_surface else 1
        rois = [Roi(*(scale * each for each in crop[1:5])) for crop in look.crops]
        parts = (mask[roi.slices] for mask in self.ignored.values() for roi in rois)
        return bool(self.privacy) or any(part.any() for part in parts)

    def event(self, event: Event) -> Event:
        """Return the event with its picture blanked.

        The picture has no depth, so under a workspace it is dropped.
        """
        picture = None if self.privacy else event.picture
        for ignored in self._masks_of(event.camera_name):
            picture = picture and picture.without(ignored)
        return event._replace(picture=picture)

    def apply_to(self, keyframe: Keyframe) -> None:
        """Blank a keyframe's picture and footprint."""
        if self.privacy and len(spots := keyframe.footprint.spots):
            points, (low, high) = (
                keyframe.footprint.points(keyframe.pose),
                np.transpose(self.privacy.workspace.spans),
            )
            is_inside = ((low <= points) & (points <= high)).all(axis=1)
            is_inside &= keyframe.pose.world.name == self.privacy.world_frame
            keyframe.footprint = Footprint(spots[is_inside])
        if self.privacy and keyframe.picture:
            scene = keyframe.picture.scene()
            outside = self.privacy.outside(scene.points, keyframe.pose)
            keyframe.picture = keyframe.picture.without(outside | scene.hidden)
        for ignored in self._masks_of(keyframe.camera_name):
            keyframe.picture = keyframe.picture and keyframe.picture.without(ignored)

    def _masks_of(self, camera_name: str) -> list[np.ndarray]:
        """Return the masks for a camera's picture. A camera without a name may be any camera."""
        return [
            ignored
            for name, ignored in self.ignored.items()
            if name == camera_name or not (name and camera_name)
        ]


def without_whole_frame(event: Event) -> Event:
    """Return the event with its picture cropped to its object."""
    return event._replace(picture=event.picture and event.roi and event.picture.cropped(event.roi))
