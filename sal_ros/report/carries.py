"""Prepares the report's list of what was picked up and left."""

from typing import Any

from sal_ros.data.event import FOUND_IN_HAND, LEFT, LOST_IN_HAND, PICKED_UP
from sal_ros.io.results.listing import Entry
from sal_ros.report.history import History
from sal_ros.report.wording import place

MOST_CARRIES = 20
# A title comes from the event's reason if that is listed, and otherwise from its kind.
_TITLES = {
    FOUND_IN_HAND: "First seen in a hand",
    LOST_IN_HAND: "Last seen in a hand",
    PICKED_UP: "Picked up",
    LEFT: "Left",
}


def described(event: dict[str, Any], history: History) -> dict[str, Any]:
    """Return an event's entry with its `title`, its time as `when` and its position as `where`."""
    return event | {
        "title": _TITLES.get(event["reason"]) or _TITLES.get(event["kind"], ""),
        "when": history.when_stamped(event["stamp_ns"], event["visit"]),
        "where": event["position"] and place(event["position"], event["world_frame"]),
    }


def list_carries(candidates: list[Entry], history: History) -> dict[str, Any]:
    """Return the number of carries, and the latest ones in order, each with its events."""
    carries: list[tuple[Entry, list[dict[str, Any]]]] = []
    for candidate in candidates:
        for number, event in enumerate(candidate["handling"]):
            if number == 0 or event["kind"] == PICKED_UP:
                carries.append((candidate, []))
            carries[-1][1].append(event)
    carries.sort(key=lambda carry: (carry[1][0]["visit"], carry[1][0]["stamp_ns"]))
    shown = [
        (entry, [described(each, history) for each in events])
        for entry, events in carries[-MOST_CARRIES:]
    ]
    return {"count": len(carries), "shown": shown}
