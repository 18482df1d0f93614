"""Keeps what is private out of the views and keyframes that a `Discovery` holds."""

import dataclasses

import numpy as np

from sal_ros.config import OutputConfig
from sal_ros.data.event import Event
from sal_ros.data.frame import Frame
from sal_ros.data.keyframe import NORMAL_STRIDE, Picture
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.privacy import Privacy
from sal_ros.data.result import Result
from sal_ros.localization.keyframe_graph import KeyframeGraph
from sal_ros.mapping.object_map import ObjectMap
from sal_ros.preprocessing.grid_images import grid_stride
from sal_ros.state.redaction import Redaction, without_whole_frame
from sal_ros.state.saved_map import SavedMap


class PictureGuard:
    """Blanks new keyframes as they are taken, and older pictures when the rules get stricter.

    Attributes:
        widest: Rules that allow every picture so far, including those already on the disk.
        redactions: What has to go from the files of the earlier map. The list only grows.
    """

    def __init__(
        self, graph: KeyframeGraph, objects: ObjectMap, saved: SavedMap, privacy: Privacy
    ) -> None:
        self._graph, self._objects = graph, objects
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

    def configure(self, output: OutputConfig) -> None:
        """If whole frames are not allowed, crop those of events and drop those of sightings."""
        if not output.whole_frames:
            self._objects.hands.edit_events(without_whole_frame)
            self._objects.sightings.edit_events(Event.without_picture)

    def before(self, frame: Frame) -> None:
        """Apply a camera's first ignore mask to the pictures of the earlier map."""
        name = frame.camera_name
        is_first = frame.ignore is not None and name not in self._masked_cameras
        if is_first and self._has_earlier_pictures:
            self._masked_cameras.add(name)
            self._redact(Redaction(None, {name: np.array(frame.ignore)}, grid_stride(frame)))

    def after(self, result: Result, output: OutputConfig) -> Result:
        """Return the result with the rules for its pictures, and take those that the map keeps."""
        people = result._people if output.blank_people else lambda: None
        result = dataclasses.replace(result, _privacy=self._privacy, _people=people)
        self._objects.hands.take_pictures(result, output.whole_frames)
        self._objects.sightings.take_pictures(result, output.whole_frames)
        return result

    def take_picture(self, located: LocatedFrame, hidden: np.ndarray | None) -> Picture | None:
        """Return what a keyframe may keep of a frame with those `hidden` pixels, if anything."""
        whole = scene = located.scene
        if hidden is not None:
            scene = whole.without(hidden)
            # That a ray has crossed the workspace is the evidence that nothing stood in its way.
            exits = self._privacy.exit_depths(located.grid.points, located.pose)
            scene = scene._replace(
                depth=np.where(whole.depth > exits, exits, 0) * scene.hidden + scene.depth
            )
        normals = located.grid.normals[::NORMAL_STRIDE, ::NORMAL_STRIDE]
        return None if scene.hidden.all() else Picture.of(scene, normals)

    def _redact(self, redaction: Redaction) -> None:
        self._objects.edit_views(redaction.view)
        self._objects.edits.drop_looks(redaction.may_touch)
        self._objects.hands.edit_events(redaction.event)
        self._objects.sightings.edit_events(redaction.event)
        if redaction.privacy:
            self._objects.crop_surfaces(redaction.privacy)
        for keyframe in self._graph.keyframes.values():
            redaction.apply_to(keyframe)
        if self._has_earlier_pictures:
            self.redactions.append(redaction)
