"""The methods of `Discovery` with which a robot goes to a thing and knows what it has checked."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from sal_ros.localization.keyframe_graph import KeyframeGraph
from sal_ros.mapping.patrol.goals import Goal
from sal_ros.mapping.patrol.logbook import Logbook
from sal_ros.mapping.patrol.looks import Look, list_looks
from sal_ros.mapping.patrol.survey import Coverage, Survey
from sal_ros.state.map_access import MapAccess


class PatrolAccess(MapAccess):
    """Answers a patrol's questions, in the coordinate frame of the camera's latest pose."""

    _graph: KeyframeGraph
    _logbook: Logbook

    def goal(self, id: int) -> Goal:
        """Return where the robot's base has to go to see a candidate, or raise InputError."""
        return self.survey().goal(self.candidate(id))

    def coverage(self) -> Coverage:
        """Return a grid of how long ago the cameras last looked at each place."""
        return self.survey().coverage()

    def look_next(
        self,
        max_age: float | None = None,
        with_floors: bool = False,
        unreachable: Sequence[ArrayLike] = (),
    ) -> list[Look]:
        """Return the stale and doubtful candidates and the unseen parts of surfaces, nearest first.

        Args:
            max_age: The seconds for which a look counts. By default it counts until the round
                ends, so that going to the first look again and again empties the list.
            with_floors: Whether unseen parts of floors are listed too.
            unreachable: The 4x4 poses of goals that the robot could not reach, which are left out.
        """
        return list_looks(self.survey(), self.candidates(), max_age, with_floors, unreachable)

    def survey(self, frame_id: str | None = None) -> Survey:
        """Return a snapshot from which another thread can compute goals, coverage and looks."""
        keyframes = [*self._graph.keyframes.values()]
        return self._logbook.survey(
            keyframes, self._graph.visit, frame_id, self._map.surface_layout()
        )
