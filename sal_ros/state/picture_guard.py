"""Keeps what is private out of the views and keyframes that a `Discovery` holds."""

import dataclasses

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.data.privacy import Privacy
from sal_ros.data.result import Result
from sal_ros.localization.keyframe import Keyframe
from sal_ros.mapping.object_map import ObjectMap
from sal_ros.state.cameras import Cameras
from sal_ros.state.redaction import Redaction
from sal_ros.state.saved_map import SavedMap


class PictureGuard:
    """Blanks new keyframes as they are taken, and older pictures when the rules get stricter.

    Attributes:
        widest: Rules that allow every picture so far, including those already on the disk.
        redactions: What has to go from the files of the earlier map. The list only grows.
    """

    def __init__(
        self, cameras: Cameras, objects: ObjectMap, saved: SavedMap, privacy: Privacy
    ) -> None:
        self._cameras, self._objects = cameras, objects
        self._has_earlier_pictures = bool(saved.objects.details or saved.keyframes)
        self._masked_cameras: set[str] = set()
        self.redactions = [*saved.origin.redactions] if saved.origin else []
        self._privacy = self.widest = privacy
        if not privacy.allows(saved.privacy):
            self._redact(Redaction(privacy))

    def change(self, privacy: Privacy) -> None:
        """Use another workspace from now on."""
        if not privacy.allows(self._privacy):
            self._redact(Redaction(privacy))
        self._privacy = privacy
        self.widest = privacy._replace(workspace=privacy.workspace.joined(self.widest.workspace))

    def before(self, frame: Frame) -> None:
        """Apply a camera's first ignore mask to the pictures of the earlier map."""
        name = frame.camera_name
        is_first = frame.ignore is not None and name not in self._masked_cameras
        if is_first and self._has_earlier_pictures:
            self._masked_cameras.add(name)
            self._redact(Redaction(ignored={name: np.array(frame.ignore)}))

    def after(self, result: Result, blank_people: bool) -> Result:
        """Blank the keyframe that this frame may have become; return the result with the rules."""
        people = result._people if blank_people else lambda: None
        result = dataclasses.replace(result, _privacy=self._privacy, _people=people)
        keyframes = self._cameras.states[result.frame.camera_name].localizer.keyframes
        if keyframes and not (new := keyframes[-1]).storable:
            new.storable = new.image if result.hidden is None else new.image.without(result.hidden)
        return result

    def storable_keyframes(self) -> tuple[Keyframe, ...]:
        """Return blanked copies of the keyframes of which anything is left, the oldest first."""
        return tuple(
            dataclasses.replace(each, image=each.storable)
            for each in self._cameras.keyframes()
            if each.storable and each.storable.surface.normals.any()
        )

    def _redact(self, redaction: Redaction) -> None:
        self._objects.edit_views(redaction.view)
        for keyframe in self._cameras.keyframes():
            redaction.apply_to(keyframe)
        if self._has_earlier_pictures:
            self.redactions.append(redaction)
