"""Markdown tables, as the docs show them."""

from collections.abc import Iterable, Sequence


def print_rows(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, with floats rounded to one decimal."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def print_scores(title: str, rows: dict[str, dict[str, float]], measures: Sequence[str]) -> None:
    """Print a table with a row for each set of scores, and a column for each of `measures`."""
    print_rows(
        [title, *(name.replace("_", " ") for name in measures)],
        ([label, *(scores[name] for name in measures)] for label, scores in rows.items()),
    )
