"""Views for recognisers: new ones as they come, and for a new subscriber those that it lacks."""

from collections.abc import Callable
from typing import Any

from sal_ros.msg import ObjectView

from sal_ros.data.candidate import Candidate, View
from sal_ros.nodes.output.messages import view_message

BACKLOG = 100  # A first look at a full table confirms dozens of candidates at once.
FIRST_BURST = BACKLOG // 2  # of the old ones; the rest follow singly, so as to overrun no queue


class ViewOutput:
    """`views_of` finds those of a stored candidate too."""

    def __init__(
        self,
        node: Any,
        run_id: str,
        candidates: Callable[[], list[Candidate]],
        views_of: Callable[[Candidate], tuple[View, ...]],
    ) -> None:
        self.publisher = node.create_publisher(ObjectView, "~/views", BACKLOG)
        self._run_id, self._candidates, self._views_of = run_id, candidates, views_of
        self._lacking: dict[int, Candidate] = {}
        self._listeners = 0

    def publish(self, views: list[View]) -> None:
        for view in views if self._listeners else []:
            self._lacking.pop(view.candidate_id, None)
            self.publisher.publish(view_message(self._run_id, view))

    def welcome(self) -> None:
        """Notice a new subscriber. What has been given a label needs no recogniser."""
        known, self._listeners = self._listeners, self.publisher.get_subscription_count()
        if self._listeners > known:
            self._lacking = {
                each.id: each
                for each in self._candidates()
                if not each.label or each.is_label_suggested
            }
            self.catch_up(FIRST_BURST)

    def catch_up(self, count: int = 1) -> None:
        for _ in range(min(count, len(self._lacking))):
            if candidate := self._lacking.pop(next(iter(self._lacking)), None):
                self.publish([*self._views_of(candidate)[:1]])

    def skip(self, ids: list[int]) -> None:
        for id in ids:
            self._lacking.pop(id, None)

    def skip_all(self) -> None:
        self._lacking = {}
