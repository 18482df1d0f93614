"""The methods of `Discovery` that look up and correct the candidates between two frames."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from sal_ros.data.candidate import Candidate
from sal_ros.data.keyframe import Keyframe
from sal_ros.data.look import Look, Subject
from sal_ros.data.privacy import Privacy
from sal_ros.data.surface import Surface
from sal_ros.errors import InputError
from sal_ros.localization.keyframe_graph import KeyframeGraph
from sal_ros.mapping.labels import Label
from sal_ros.mapping.object_map import ObjectMap
from sal_ros.mapping.scene.surface_layout import SurfaceLayout
from sal_ros.state.cameras import Cameras
from sal_ros.state.workspace_filter import WorkspaceFilter


class MapAccess:
    """Looks up and corrects the candidates of a running map. This is the base of `Discovery`.

    The methods also accept an id that was merged into a candidate, and raise InputError for an
    unknown id; `label_of` is the exception.
    """

    _map: ObjectMap
    _graph: KeyframeGraph
    _cameras: Cameras
    _filter: WorkspaceFilter
    _privacy: Privacy

    def candidates(self) -> list[Candidate]:
        """Return the candidates in the workspace, the highest score first.

        Retired candidates have no views and only a coarse cloud, until they are seen again.
        """
        return self._filter.candidates(self._map.candidates(), self._privacy.workspace)

    def rejected(self) -> list[Candidate]:
        """Return the candidates in the workspace that `reject` has taken off the list."""
        return self._filter.candidates(self._map.rejected(), self._privacy.workspace)

    def found_objects(self) -> list[Candidate]:
        """Return the candidates as they would be listed without `merge` and `reject`."""
        return self._filter.candidates(self._map.found_objects(), self._privacy.workspace)

    def surfaces(self) -> list[Surface]:
        """Return the floors, tables, counters and shelves, in the order of their ids."""
        return self._map.surfaces()

    def surface_layout(self) -> SurfaceLayout:
        """Return a snapshot whose `surfaces()` and `surface(id)` any thread may call later."""
        return self._map.surface_layout()

    def keyframes(self) -> list[Keyframe]:
        """Return a copy of each keyframe, the oldest first."""
        return [each.copy() for each in self._graph.keyframes.values()]

    def candidate(self, id: int) -> Candidate:
        """Return the candidate with that id. Raise InputError if it is outside the workspace."""
        found = self._map.candidates(self._map.edits.parts_of(id)[:1])
        if not self._filter.candidates(found, self._privacy.workspace):
            raise InputError(f"The candidate {id} is outside the workspace. Choose another.")
        return found[0]

    def near(self, place: ArrayLike, radius: float, frame_id: str) -> list[Candidate]:
        """Return the candidates whose boxes lie within `radius` metres of a place, nearest first.

        `place` is (x, y, z) in the coordinate frame `frame_id`. Candidates that are gone, or whose
        boxes are in another coordinate frame, are left out.
        """
        ids = self._map.edits.near(place, radius, frame_id)
        found = self._filter.candidates(self._map.candidates(ids), self._privacy.workspace)
        ranks = {id: rank for rank, id in enumerate(ids)}
        return sorted(found, key=lambda c: min(ranks.get(id, len(ids)) for id in (c.id, *c.merged)))

    def label(self, id: int, text: str, score: float = 1.0) -> None:
        """Set a candidate's label. An empty `text` clears it, and none is suggested again.

        `score` is the probability that the label is right, from 0 to 1. A candidate that has been
        given a label is never withdrawn.
        """
        self._map.edits.label(id, text, score)

    def suggest_label(self, id: int, text: str, score: float = 1.0) -> bool:
        """Set a label that any later one replaces, and return whether it was taken.

        A candidate whose label was set or cleared by `label` stays as it is.
        """
        return self._map.edits.suggest_label(id, text, score)

    def label_surface(self, id: int, text: str, score: float = 1.0) -> None:
        """Set a surface's label, or remove it with an empty `text`. `undo` passes this over."""
        self._map.edits.label_surface(id, text, score, is_suggested=False)

    def suggest_surface_label(self, id: int, text: str, score: float = 1.0) -> bool:
        """Set a surface's label unless it has been given one, and return whether it was taken."""
        return self._map.edits.label_surface(id, text, score, is_suggested=True)

    def merge(self, id: int, other: int, *more: int) -> str:
        """List several candidates as one, under the first id. Return what was done, in words."""
        return self._map.edits.merge(id, other, *more)

    def split(self, id: int) -> str:
        """List again one by one what `merge` has joined. Return what was done, in words."""
        return self._map.edits.split(id)

    def reject(self, id: int, *more: int) -> str:
        """Take candidates off the list, also if seen again. Return what was done, in words."""
        return self._map.edits.reject(id, *more)

    def restore(self, id: int, *more: int) -> str:
        """Put rejected candidates back on the list. Return what was done, in words."""
        return self._map.edits.restore(id, *more)

    def undo(self) -> str:
        """Take back the latest correction, even an earlier visit's. Return what it was."""
        return self._map.edits.undo()

    def corrections(self) -> list[str]:
        """Return in words the corrections that `undo` can take back, the oldest first."""
        return [each.message for each in self._map.edits.edits]

    def embeddings(self) -> Mapping[Subject, Look]:
        """Return the embeddings that the map keeps for recognisers."""
        return self._map.edits.looks

    def keep_embeddings(self, looks: Mapping[Subject, Look]) -> None:
        """Keep a recogniser's embeddings in the map, so that they are saved with it."""
        self._map.edits.keep_looks(looks)

    def label_of(self, id: int) -> Label | None:
        """Return the label for an id of the latest result; None if it has none or is unknown.

        This is quicker than `candidate(id).label`, but does not resolve merged ids.
        """
        return self._map.edits.label_of(id)

    def hold(self, id: int, is_held: bool = True) -> None:
        """Mark a candidate as held, as by a gripper, or release it with `is_held=False`.

        A held candidate does not count as gone, and keeps its id wherever it turns up. An object
        of the latest frame that is no candidate yet becomes one.
        """
        self._map.edits.hold(id, is_held, self._cameras.latest.time)

    def forget(self, id: int) -> int:
        """Delete a candidate and return its resolved id. If seen again, it gets a new id."""
        self._cameras.interrupt()
        return self._map.edits.forget(id)
