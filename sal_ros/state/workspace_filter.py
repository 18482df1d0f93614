"""Leaves out of results and listings whatever stands outside the workspace."""

import dataclasses
from collections.abc import Callable

import numpy as np

from sal_ros.config import Workspace
from sal_ros.data.candidate import Candidate, View
from sal_ros.data.privacy import Privacy
from sal_ros.data.proposal import Proposal
from sal_ros.data.result import Result
from sal_ros.geometry.box import transform


class WorkspaceFilter:
    """Keeps only the things whose box has its centre in the workspace, in `world_frame`.

    A thing whose place is unknown counts as outside.
    """

    def __init__(self, world_frame: str) -> None:
        self._world_frame = world_frame
        self._withheld: set[int] = set()  # candidates whose views were not passed on

    def candidates(self, candidates: list[Candidate], workspace: Workspace) -> list[Candidate]:
        """Return the candidates that are inside the workspace."""
        if not workspace.is_bounded:
            return candidates
        privacy = Privacy(workspace, self._world_frame)
        return [candidate for candidate in candidates if privacy.contains(candidate.box)]

    def result(
        self, result: Result, workspace: Workspace, all_candidates: Callable[[], list[Candidate]]
    ) -> Result:
        """Return the result without the proposals, labels and views that are outside."""
        if workspace.is_bounded:
            proposals = [p for p in result.proposals if self._is_inside(p, result, workspace)]
            is_kept = np.isin(result.labels, [each.id for each in proposals if each.id])
            result = dataclasses.replace(
                result,
                proposals=proposals,
                labels=result.labels * is_kept,
                retired=self.candidates(result.retired, workspace),
            )
        elif not self._withheld:
            return result
        views = self._views_inside(result, lambda: self.candidates(all_candidates(), workspace))
        return dataclasses.replace(result, views=views)

    def _is_inside(self, proposal: Proposal, result: Result, workspace: Workspace) -> bool:
        if result.pose is None or result.world_frame != self._world_frame or not proposal.box:
            return False
        return workspace.contains(transform(result.pose, proposal.box.center))

    def _views_inside(self, result: Result, inside: Callable[[], list[Candidate]]) -> list[View]:
        """Return the views to report, including withheld ones whose objects have now entered."""
        self._withheld.update(view.candidate_id for view in result.views)
        due = self._withheld & {found.id for found in result.objects}
        if not due:
            return []
        news = {view.candidate_id: view for view in result.views}
        entered = [each for each in inside() if each.id in due and each.views]
        self._withheld -= {candidate.id for candidate in entered}
        return [news.get(candidate.id, candidate.views[0]) for candidate in entered]
