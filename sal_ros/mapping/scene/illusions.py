"""Bars from the list what is no object of the room: the robot's own parts, and mirror images."""

from sal_ros.data.observation import Observation
from sal_ros.mapping.scene.attachments import Attachments
from sal_ros.mapping.scene.mirrors import Mirrors
from sal_ros.mapping.table import ObjectTable


class Illusions:
    """Adds to the table the evidence of such things that one camera sees."""

    def __init__(self) -> None:
        self._attachments, self._mirrors = Attachments(), Mirrors()
        self._barred: list[int] = []

    def before_sightings(self, seen: Observation, table: ObjectTable) -> None:
        """Look for what moves along with the camera, while the table has the earlier places."""
        self._barred, cleared = self._attachments.update(seen, table)
        table.records["is_attached"][table.rows([id for id in cleared if id in table])] = False

    def after_sightings(self, seen: Observation, table: ObjectTable) -> list[int]:
        """Look for mirror images, and return the ids of all that this frame speaks against."""
        attached, mirrored = (
            [id for id in self._barred if id in table],
            self._mirrors.images(seen, table),
        )
        table.records["is_attached"][table.rows(attached)] = True
        table.records["time_mirrored"][table.rows(mirrored)] += seen.located.now.step
        return attached + mirrored
