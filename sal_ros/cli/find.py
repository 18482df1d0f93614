"""The command `sal-ros find`."""

import json
from pathlib import Path
from typing import Any

from sal_ros.cli.tables import print_table, size_and_place
from sal_ros.cli.terminal import say, warn
from sal_ros.config import Config
from sal_ros.inventory import find
from sal_ros.report.wording import place

_COLUMNS = (
    "id",
    "score",
    "label",
    "where",
    "place (m)",
    "size (cm)",
    "state",
    "last seen",
    "picture",
)


def print_matches(result: Path, text: str, config: Config, as_json: bool) -> None:
    """Print the answer to some words or a photo, with the candidates that fit, best first."""
    matches, message, _ = find(result, text, config=config)
    if message:
        (warn if as_json else say)(message)
    if as_json:
        say(json.dumps(matches))
        return
    print_table(_COLUMNS, [*map(_row, matches)])
    if matches and (viewpoint := matches[0]["viewpoint"]):
        position = place(viewpoint["position"], viewpoint["frame_id"])
        say(f"Candidate {matches[0]['id']} shows well from {position}.")


def _row(match: dict[str, Any]) -> list[str]:
    size, center = size_and_place(match["box"])
    return [
        *(str(match["id"]), f"{match['score']:.2f}", match["label"] or "", match["where"] or ""),
        *(center or "not known", size, match["state"].replace("_", " "), match["when"]),
        match["last_seen_image"] or match["image"] or "",
    ]
