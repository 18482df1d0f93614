"""Writes a run's map into `map.sqlite` at each checkpoint."""

from typing import Any

from sal_ros.io.results.map_edits import write_edits
from sal_ros.io.results.map_file import MapFile
from sal_ros.io.results.map_keyframes import write_graph
from sal_ros.io.results.map_objects import write_objects
from sal_ros.io.results.map_surfaces import write_surfaces
from sal_ros.io.results.map_tables import TableWriter
from sal_ros.io.results.ownership import OwnedFiles
from sal_ros.state.saved_map import SavedMap


class MapStore:
    """Writes the rows of a map that have changed since the last checkpoint."""

    def __init__(self, files: OwnedFiles, visit: int) -> None:
        self._file = MapFile(files)
        self._visit, self._checkpoint = visit, 0

    def write(
        self,
        saved: SavedMap,
        ids: list[int],
        entries: dict[int, str],
        surfaces: list[dict[str, Any]],
        next_id: int,
    ) -> None:
        """Write the objects `ids` and the keyframes in one transaction.

        `entries` and `surfaces` have the JSON of what is listed in `candidates.json`.
        """

        def fill(tables: TableWriter) -> None:
            write_objects(tables, saved.objects, sorted(ids), entries, self._visit)
            write_graph(tables, saved)
            write_surfaces(tables, saved.objects.surfaces, surfaces)
            write_edits(tables, saved.objects.edits, saved.objects.surface_labels)
            tables.meta |= {
                "visit": self._visit,
                "checkpoint": self._checkpoint,
                "next_id": next_id,
                "next_world": saved.next_world,
                "workspace": vars(saved.privacy.workspace),
                "workspace_frame": saved.privacy.world_frame,
            }

        self._checkpoint += 1
        self._file.write(fill)

    def close(self) -> None:
        """Leave the map as one plain file. A later `write` opens it again."""
        self._file.close()
