"""Discovery that tracks everything, but reports only what stands in a box."""

import dataclasses

import numpy as np

from sal_ros.box import transform
from sal_ros.config import Config
from sal_ros.discovery import Discovery
from sal_ros.frame import Frame
from sal_ros.io.node_parameters import Workspace
from sal_ros.proposals.proposal import Proposal
from sal_ros.result import Result
from sal_ros.tracking.candidate import Candidate, View


class BoundedDiscovery(Discovery):
    """A thing is inside if its box's centre is. One whose place is not known is outside."""

    def __init__(self, config: Config, workspace: Workspace, world_frame: str) -> None:
        self.workspace, self._world_frame = workspace, world_frame
        self._withheld: set[int] = set()  # candidates whose views were not passed on
        super().__init__(config)

    def reset(self) -> None:
        super().reset()
        self._withheld.clear()

    def candidates(self) -> list[Candidate]:
        return self._candidates_inside(super().candidates())

    def process(self, frame: Frame) -> Result:
        result = super().process(frame)
        if self.workspace.is_bounded:
            proposals = [each for each in result.proposals if self._is_inside(each, frame)]
            is_kept = np.isin(result.labels, [each.id for each in proposals if each.id])
            result = dataclasses.replace(
                result,
                proposals=proposals,
                labels=result.labels * is_kept,
                retired=self._candidates_inside(result.retired),
            )
        elif not self._withheld:
            return result
        return dataclasses.replace(result, views=self._views_inside(result))

    def _is_inside(self, proposal: Proposal, frame: Frame) -> bool:
        if frame.pose is None or frame.world_frame != self._world_frame or not proposal.box:
            return False
        return self.workspace.contains(transform(frame.pose, proposal.box.center))

    def _candidates_inside(self, candidates: list[Candidate]) -> list[Candidate]:
        if not self.workspace.is_bounded:
            return candidates
        return [
            candidate
            for candidate in candidates
            if candidate.box
            and candidate.box.frame_id == self._world_frame
            and self.workspace.contains(candidate.box.center)
        ]

    def _views_inside(self, result: Result) -> list[View]:
        """A view is offered only once, so one that was withheld follows when its object enters."""
        self._withheld.update(view.candidate_id for view in result.views)
        due = self._withheld & {found.id for found in result.objects}
        if not due:
            return []
        news = {view.candidate_id: view for view in result.views}
        inside = [each for each in self.candidates() if each.id in due and each.views]
        self._withheld -= {candidate.id for candidate in inside}
        return [news.get(candidate.id, candidate.views[0]) for candidate in inside]
