"""The command `sal-ros name`."""

import json
from pathlib import Path

from sal_ros.cli.tables import print_table, size_and_place
from sal_ros.cli.terminal import say, warn, with_progress
from sal_ros.config import Config
from sal_ros.io.results.claim import files_of_result, reading_result, writing_result
from sal_ros.io.results.files import REPORT
from sal_ros.io.results.listing import Entry, read_listing, write_labels
from sal_ros.io.results.ownership import writing_to
from sal_ros.report.page import render_report, snapshots_in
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
        read_listing(result)  # Writing would first make a folder that is mistyped.
    with writing_result(result):
        free = _without_given_label(result)
        recogniser = Recogniser(config, names)
        embeddings = embed_candidates(result, with_progress(free, "Naming", len(free)), recogniser)
        ids = {entry["id"] for entry in _without_given_label(result)}  # An editor heeds no lock.
        write_labels(result, {id: recogniser.name(embeddings[id]) for id in ids & {*embeddings}})
        run, entries = read_listing(result)
        _update_report(result, run["finished"])
    named = [entry for entry in entries if entry["label"]]
    if as_json:
        say(json.dumps([{key: e[key] for key in ("id", "label", "label_score")} for e in named]))
        return
    print_table(("id", "label", "score", "size (cm)", "place (m)"), [*map(_row, named)])
    kept = f", {len(entries) - len(ids)} of them from others" * (len(entries) > len(ids))
    say(f"Named: {len(named)} of {counted(len(entries), 'candidate')}{kept}.")


def _without_given_label(result: Path) -> list[Entry]:
    return [e for e in read_listing(result)[1] if e["label"] in (None, e["suggested_label"])]


def _update_report(result: Path, finished: bool) -> None:
    files = files_of_result(result)
    if files.owns(REPORT):
        page = render_report(result, snapshots_in(result / REPORT), finished)
        with writing_to(result):
            files.write(REPORT, page)
    elif (result / REPORT).exists():
        warn(f"{result / REPORT} was changed by somebody, so it stays without the names.")


def _row(entry: Entry) -> list[str]:
    score = f"{entry['label_score']:.2f}"
    return [str(entry["id"]), entry["label"], score, *size_and_place(entry["box"])]
