"""The command `sal-ros name`."""

import json
from pathlib import Path

from sal_ros.cli.tables import print_table, size_and_place
from sal_ros.cli.terminal import say, warn
from sal_ros.config import Config
from sal_ros.inventory import name
from sal_ros.io.results.claim import reading_result
from sal_ros.io.results.listing import Entry, read_listing
from sal_ros.report.wording import counted
from sal_ros.semantics.name_lists import read_names
from sal_ros.semantics.recogniser import has_given_label

NAMES_SHOWN = 5


def name_candidates(result: Path, vocabulary: Path | None, config: Config, as_json: bool) -> None:
    """Suggest a label for each candidate of a result that has none from a user, and list them."""
    names = read_names(vocabulary) if vocabulary else None
    if names:
        shown = ", ".join(map(repr, names[:NAMES_SHOWN])) + ", ..." * (len(names) > NAMES_SHOWN)
        warn(f"Read {counted(len(names), 'name')} from {vocabulary}: {shown}")
    named = name(result, names, config=config)
    if as_json:
        say(json.dumps([{key: e[key] for key in ("id", "label", "label_score")} for e in named]))
        return
    with reading_result(result):
        total = len(read_listing(result)[1])
    print_table(("id", "label", "score", "size (cm)", "place (m)"), [*map(_row, named)])
    given = sum(map(has_given_label, named))
    kept = f", {given} of them from others" * bool(given)
    say(f"Named: {len(named)} of {counted(total, 'candidate')}{kept}.")


def _row(entry: Entry) -> list[str]:
    score = f"{entry['label_score']:.2f}"
    return [str(entry["id"]), entry["label"], score, *size_and_place(entry["box"])]
