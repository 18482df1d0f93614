"""The command `sal-ros count`."""

import json
from pathlib import Path

from sal_ros.cli.tables import print_table
from sal_ros.cli.terminal import say, warn
from sal_ros.config import Config
from sal_ros.inventory import count
from sal_ros.io.results.claim import reading_result
from sal_ros.io.results.listing import read_listing
from sal_ros.semantics.kinds import UNNAMED


def print_counts(result: Path, text: str | None, config: Config, as_json: bool) -> None:
    """Print how many things of each kind a result has, or of those that some words ask for."""
    kinds = count(result, text, config=config)
    if as_json:
        say(json.dumps(kinds))
    else:
        rows = [
            (kind, str(len(ids)), " ".join(map(str, ids)))
            for kind, ids in kinds.items()
            if ids or kind != UNNAMED or len(kinds) == 1
        ]
        print_table(("kind", "count", "ids"), rows)
    with reading_result(result):
        present = [each for each in read_listing(result)[1] if each["state"] != "gone"]
    unnamed = sum(not each["label"] for each in present)
    if unnamed and not any(each["suggested_label"] for each in present):
        warn(f"Unnamed: {unnamed} of {len(present)}. Run 'sal-ros name' to have them named.")
    elif unnamed and text:
        warn(f"There may be more among the {unnamed} that have no name.")
