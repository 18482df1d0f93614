"""Prints candidates as text tables."""

from collections.abc import Sequence
from typing import Any

from sal_ros.cli.terminal import say
from sal_ros.report.wording import centimetres


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print the rows in aligned columns under a header, or nothing if there are no rows."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in [header, *rows] if rows else []:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def size_and_place(box: dict[str, Any] | None) -> tuple[str, str]:
    """Format a box's size in centimetres and its centre in metres; both are empty without a box."""
    if not box:
        return "", ""
    place = ", ".join(f"{each:.2f}" for each in box["center"])
    return " x ".join(map(centimetres, box["size"])), f"{place} in {box['frame_id']}"
