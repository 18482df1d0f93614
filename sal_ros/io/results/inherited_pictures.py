"""Keeps what is private now out of the pictures that a result takes over from an earlier one."""

import json
from typing import Any

from sal_ros.data.detection import Roi
from sal_ros.data.sighting import SEEN
from sal_ros.errors import DamagedFrameError
from sal_ros.io.images import encode_image
from sal_ros.io.results.entries import box_of, camera_of, read_view
from sal_ros.io.results.handling_entries import read_handling
from sal_ros.io.results.ownership import OwnedFiles
from sal_ros.io.results.sighting_entries import without_last_picture
from sal_ros.state.redaction import Redaction
from sal_ros.state.saved_map import Origin


class InheritedPictures:
    """Blanks the copies in the new result. The earlier result is left as it is.

    Attributes:
        origin: What to take over: candidates outside the workspace come without their views.
            The whole frames of last sightings have no depth, so any new workspace leaves them out.
    """

    def __init__(self, files: OwnedFiles, origin: Origin, whole_frames: bool) -> None:
        self._files, self._applied = files, 0
        self._known_at_start = len(origin.redactions)
        rules = [each.privacy for each in origin.redactions if each.privacy]
        entries = dict(origin.entries)
        for id, text in origin.entries.items() if rules or not whole_frames else ():
            entry = without_last_picture(json.loads(text))
            if not all(privacy.contains(box_of(entry["box"])) for privacy in rules):
                entry["views"] = []
            entries[id] = json.dumps(entry)
        self.origin = origin._replace(entries=entries)

    def redact(self) -> None:
        """Apply the run's new redactions to the copies.

        A later change of the workspace leaves the copies alone, as it does all files already
        written.
        """
        for number, redaction in [*enumerate(self.origin.redactions)][self._applied :]:
            if redaction.ignored or number < self._known_at_start:
                for entry in map(json.loads, self.origin.entries.values()):
                    for view in entry["views"]:
                        self._blank(view, redaction)
                    self._blank_last_seen(entry.get("last_seen"), redaction)
            self._applied = number + 1

    def _blank_last_seen(self, last_seen: dict[str, Any] | None, redaction: Redaction) -> None:
        if not (last_seen and last_seen["kind"] == SEEN and last_seen["image"] in self._files):
            return
        kept = read_handling(self._files.folder, last_seen)
        if not (picture := redaction.event(kept).picture):
            self._files.remove(last_seen["image"])
        elif picture != kept.picture:
            self._files.write(last_seen["image"], picture.jpeg)

    def _blank(self, view: dict[str, Any], redaction: Redaction) -> None:
        name, camera, roi = view["image"], camera_of(view), Roi(*view["roi"])
        if name not in self._files or not redaction.hidden_in_view(camera, roi, None).any():
            return
        try:
            kept = read_view(self._files.folder, 0, view)
        except DamagedFrameError:
            self._files.remove(name)  # A damaged view cannot be blanked, and may be private.
        else:
            self._files.write(name, encode_image(redaction.view(kept).image))
