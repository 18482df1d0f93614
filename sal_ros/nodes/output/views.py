"""Publishes views for recognisers: new ones as they come, and earlier ones for a new subscriber."""

from collections.abc import Callable
from typing import Any

from sal_ros.msg import ObjectView

from sal_ros.data.candidate import Candidate, View
from sal_ros.nodes.output.messages import view_message

BACKLOG = 100  # A new scene confirms dozens of candidates at once.
# The number of earlier views that a new subscriber gets at once. The rest follow one by one, so
# that no queue overflows.
FIRST_BURST = BACKLOG // 2


class ViewOutput:
    """The publisher of `~/views`. `views_of` must also find the views of stored candidates."""

    def __init__(
        self,
        node: Any,
        run_id: str,
        candidates: Callable[[], list[Candidate]],
        views_of: Callable[[Candidate], tuple[View, ...]],
    ) -> None:
        self.publisher = node.create_publisher(ObjectView, "~/views", BACKLOG)
        self._run_id, self._candidates, self._views_of = run_id, candidates, views_of
        self._to_resend: dict[int, Candidate] = {}
        self._subscriber_count = 0

    def publish(self, views: list[View]) -> None:
        """Publish the views if there is a subscriber."""
        for view in views if self._subscriber_count else []:
            self._to_resend.pop(view.candidate_id, None)
            self.publisher.publish(view_message(self._run_id, view))

    def serve_new_subscribers(self) -> None:
        """Start resending the views of unlabelled candidates if a subscriber has joined.

        A candidate whose label is only suggested counts as unlabelled.
        """
        known = self._subscriber_count
        self._subscriber_count = self.publisher.get_subscription_count()
        if self._subscriber_count > known:
            self._to_resend = {
                each.id: each
                for each in self._candidates()
                if not each.label or each.is_label_suggested
            }
            self.catch_up(FIRST_BURST)

    def catch_up(self, count: int = 1) -> None:
        """Resend the best view of up to `count` candidates that a new subscriber has missed."""
        for _ in range(min(count, len(self._to_resend))):
            if candidate := self._to_resend.pop(next(iter(self._to_resend)), None):
                self.publish([*self._views_of(candidate)[:1]])

    def skip(self, ids: list[int]) -> None:
        """Cancel resending the views of these candidates."""
        for id in ids:
            self._to_resend.pop(id, None)

    def skip_all(self) -> None:
        """Cancel resending all earlier views."""
        self._to_resend = {}
