"""The command `sal-ros find`."""

import json
import os
from pathlib import Path
from typing import Any

from sal_ros.cli.tables import print_table, size_and_place
from sal_ros.cli.terminal import say, with_progress
from sal_ros.config import Config
from sal_ros.io.images import IMAGE_SUFFIXES, read_color
from sal_ros.io.results.claim import reading_result
from sal_ros.io.results.files import read_frame_lines
from sal_ros.io.results.listing import Entry, read_listing
from sal_ros.io.results.times import time_seen
from sal_ros.report.wording import counted, seconds
from sal_ros.semantics.recogniser import Question, Recogniser, check_words
from sal_ros.semantics.result_embeddings import embed_candidates

_FIELDS = ("box", "label", "state", "last_seen_ns")


def print_matches(result: Path, text: str, config: Config, as_json: bool) -> None:
    """Print the candidates of a result that fit some words or a photo, best first."""
    question = _question(text)
    with reading_result(result):
        run, entries = read_listing(result)
        recogniser = Recogniser(config)
        embeddings = embed_candidates(
            result, with_progress(entries, "Looking", len(entries)), recogniser
        )
        start_ns = next(read_frame_lines(result), {}).get("stamp_ns", 0)
    by_id = {entry["id"]: entry for entry in entries}
    given = {e["id"]: e["label"] for e in entries if e["label"] not in (None, e["suggested_label"])}
    scores = recogniser.find(question, embeddings, given)
    if as_json:
        say(json.dumps([_match(result, by_id[id], score) for id, score in scores.items()]))
    elif scores:
        print_table(
            ("id", "score", "label", "place (m)", "size (cm)", "state", "last seen", "picture"),
            [_row(result, by_id[id], score, run, start_ns) for id, score in scores.items()],
        )
    else:
        say(f"Nothing fits {text!r} among {counted(len(entries), 'candidate')}.")


def _question(text: str) -> Question:
    """Read the photo if the text names an image file, and otherwise check its words."""
    if Path(text).suffix.lower() in IMAGE_SUFFIXES or (Path(text).suffix and os.path.isfile(text)):
        return read_color(Path(text))
    check_words(text)
    return text


def _match(result: Path, entry: Entry, score: float) -> dict[str, Any]:
    known = {name: entry[name] for name in _FIELDS}
    return {"id": entry["id"], "score": round(score, 4), **known, "image": _picture(result, entry)}


def _row(result: Path, entry: Entry, score: float, run: dict[str, Any], start_ns: int) -> list[str]:
    size, place = size_and_place(entry["box"])
    return [
        *(str(entry["id"]), f"{score:.2f}", entry["label"] or "", place or "not known", size),
        *(entry["state"].replace("_", " "), _last_seen(entry, run, start_ns)),
        _picture(result, entry) or "",
    ]


def _last_seen(entry: Entry, run: dict[str, Any], start_ns: int) -> str:
    stamp = entry["last_seen_ns"]
    if run.get("stills"):
        return f"in {entry['views'][0]['frame']}"
    if time := time_seen(run, entry, "last_seen_ns"):
        return f"{time:%Y-%m-%d %H:%M:%S}"
    if entry.get("change") == "not_seen":
        return "at an earlier visit"
    return f"{seconds((stamp - start_ns) / 1e9)} into the recording"


def _picture(result: Path, entry: Entry) -> str | None:
    return str(result / entry["views"][0]["image"]) if entry["views"] else None
