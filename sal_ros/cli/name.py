"""The command `sal-ros name`."""

import json
from pathlib import Path

from sal_ros.cli.tables import print_table, size_and_place
from sal_ros.cli.terminal import say, warn, with_progress
from sal_ros.config import Config
from sal_ros.editing.result_editor import edit
from sal_ros.io.results.claim import reading_result
from sal_ros.io.results.listing import Entry, read_listing
from sal_ros.report.wording import counted
from sal_ros.semantics.name_lists import read_names
from sal_ros.semantics.recogniser import Recogniser
from sal_ros.semantics.result_embeddings import embed_candidates

NAMES_SHOWN = 5


def name_candidates(result: Path, vocabulary: Path | None, config: Config, as_json: bool) -> None:
    """Suggest a label for each candidate of a result that has none from a user, and list them."""
    names = read_names(vocabulary) if vocabulary else []
    if names:
        shown = ", ".join(map(repr, names[:NAMES_SHOWN])) + ", ..." * (len(names) > NAMES_SHOWN)
        warn(f"Read {counted(len(names), 'name')} from {vocabulary}: {shown}")
    with reading_result(result):
        free = _without_given_label(result)
        recogniser = Recogniser(config, names)
        embeddings = embed_candidates(result, with_progress(free, "Naming", len(free)), recogniser)
    with edit(result) as editor:
        for id in filter(editor.__contains__, embeddings):
            text, score, _ = recogniser.name(embeddings[id]) or ("", 0, True)
            editor.suggest_label(id, text, score)
    with reading_result(result):
        entries, ids = read_listing(result)[1], _without_given_label(result)
    named = [entry for entry in entries if entry["label"]]
    if as_json:
        say(json.dumps([{key: e[key] for key in ("id", "label", "label_score")} for e in named]))
        return
    print_table(("id", "label", "score", "size (cm)", "place (m)"), [*map(_row, named)])
    kept = f", {len(entries) - len(ids)} of them from others" * (len(entries) > len(ids))
    say(f"Named: {len(named)} of {counted(len(entries), 'candidate')}{kept}.")


def _without_given_label(result: Path) -> list[Entry]:
    return [e for e in read_listing(result)[1] if e["label"] in (None, e["suggested_label"])]


def _row(entry: Entry) -> list[str]:
    score = f"{entry['label_score']:.2f}"
    return [str(entry["id"]), entry["label"], score, *size_and_place(entry["box"])]
