"""Publishes each change since the earlier visit once it has settled, and takes wrong ones back."""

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
        self._published: dict[int, tuple[Change, Candidate]] = {}  # the changes that stand
        # The monotonic time at which each unpublished change was first noticed.
        self._pending: dict[tuple[int, Change | None], float] = {}

    @property
    def is_due(self) -> bool:
        """True if an unpublished change has lasted long enough to be published."""
        return any(time.monotonic() - since > SETTLE_TIME for since in self._pending.values())

    def update(self, candidates: list[Candidate], anchor: Anchor, is_end: bool = False) -> None:
        """Publish the changes that have settled, or with `is_end` all that remain."""
        now, pending, changes = time.monotonic(), {}, []
        listed = {each.id: each for each in candidates}
        claims = {id: self._claim(each, is_end) for id, each in listed.items()}
        # What was withdrawn, or merged into another, is not listed any more.
        for id, change in (dict.fromkeys(self._published) | claims).items():
            published, as_published = self._published.get(id, (None, None))
            if change is published:
                continue
            since = self._pending.get((id, change), now)
            if not (is_end or now - since > SETTLE_TIME):
                pending[id, change] = since
            elif candidate := listed.get(id, as_published):
                changes.append(change_message(change, candidate, anchor))
                self._published.pop(id, None)
                self._published |= {id: (change, candidate)} if change else {}
        self._pending = pending
        if changes:
            message = ChangeArray(header=header_of(anchor), run_id=self._run_id, changes=changes)
            self.publisher.publish(message)

    def begin_round(self) -> None:
        """Let the published changes stand, although the next round does not have them."""
        self._published, self._pending = {}, {}

    def _claim(self, candidate: Candidate, is_end: bool) -> Change | None:
        """Return what subscribers should take to have happened to a candidate, if anything."""
        if not candidate.change:  # If it was published as added, it has gone again.
            return Change.GONE if candidate.id in self._published else None
        is_told = candidate.change in (Change.ADDED, Change.MOVED, Change.GONE)
        return (
            candidate.change
            if is_told or (is_end and candidate.change is Change.NOT_SEEN)
            else None
        )


def change_message(change: Change | None, candidate: Candidate, anchor: Anchor) -> Any:
    """Return the `Change` message of a candidate, which retracts if `change` is None."""
    before = (
        None if change is Change.ADDED else anchor.placed(candidate.box_before or candidate.box)
    )
    return ChangeMessage(
        kind=getattr(ChangeMessage, change.name if change else "RETRACTED"),
        candidate=candidate_message(candidate, anchor),
        label=candidate.label or "",
        before=box_message(before),
    )
