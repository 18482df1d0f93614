"""Publishes each change since the earlier visit once, when it has settled."""

import time
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from sal_ros.msg import Change as ChangeMessage
from sal_ros.msg import ChangeArray

from sal_ros.data.candidate import Candidate, Change
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.messages import box_message, candidate_message, header_of

# The seconds for which a change must last. Meanwhile an object that seems gone and one that seems
# new may turn out to be the same.
SETTLE_TIME = 2.0
HISTORY = 1000  # messages that a late subscriber still gets


class ChangeOutput:
    """The publisher of `~/changes`, which remembers what it has published."""

    def __init__(self, node: Any, run_id: str) -> None:
        qos = QoSProfile(depth=HISTORY, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.publisher = node.create_publisher(ChangeArray, "~/changes", qos)
        self._run_id = run_id
        self._published: dict[int, Change] = {}
        # The monotonic time at which each unpublished change was first noticed.
        self._pending: dict[tuple[int, Change], float] = {}

    @property
    def is_due(self) -> bool:
        """True if an unpublished change has lasted long enough to be published."""
        return any(time.monotonic() - since > SETTLE_TIME for since in self._pending.values())

    def update(self, candidates: list[Candidate], anchor: Anchor, is_end: bool = False) -> None:
        """Publish the changes that have settled, or with `is_end` all that remain."""
        now, pending, changes = time.monotonic(), {}, []
        self._published = {
            each.id: self._published[each.id] for each in candidates if each.id in self._published
        }
        for candidate in candidates:
            published = self._published.get(candidate.id)
            # A candidate that was published as added, and has no change now, has gone again.
            change = candidate.change or (published and Change.GONE)
            is_silent = change is Change.UNCHANGED or (change is Change.NOT_SEEN and not is_end)
            if not change or is_silent or change is published:
                continue
            since = self._pending.get((candidate.id, change), now)
            if is_end or now - since > SETTLE_TIME:
                self._published[candidate.id] = change
                changes.append(_message(change, candidate, anchor))
            else:
                pending[candidate.id, change] = since
        self._pending = pending
        if changes:
            message = ChangeArray(header=header_of(anchor), run_id=self._run_id, changes=changes)
            self.publisher.publish(message)


def _message(change: Change, candidate: Candidate, anchor: Anchor) -> Any:
    before = (
        None if change is Change.ADDED else anchor.placed(candidate.box_before or candidate.box)
    )
    return ChangeMessage(
        kind=getattr(ChangeMessage, change.name),
        candidate=candidate_message(candidate, anchor),
        label=candidate.label or "",
        before=box_message(before),
    )
