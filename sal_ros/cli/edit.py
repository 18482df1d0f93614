"""The command `sal-ros edit`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sal_ros.cli.tables import print_table
from sal_ros.cli.terminal import say
from sal_ros.editing.result_editor import edit
from sal_ros.errors import InputError


class Requests(NamedTuple):
    """The corrections that a command line asks for, in the order in which they are made."""

    undo: int
    restore: Sequence[int]
    split: Sequence[int]
    merge: tuple[int, int] | None
    label: tuple[int, str] | None
    reject: Sequence[int]


def edit_result(result: Path, requests: Requests, as_json: bool) -> None:
    """Make all of the corrections or none. If there are none, list those that can be undone."""
    if requests.undo and any(requests[1:]):
        raise InputError("--undo does not go with other corrections. Give it on its own.")
    with edit(result) as editor:
        done = [
            *(editor.undo() for _ in range(requests.undo)),
            *map(editor.restore, requests.restore),
            *map(editor.split, requests.split),
            *([editor.merge(*requests.merge)] if requests.merge else []),
            *([editor.label(*requests.label)] if requests.label else []),
            *map(editor.reject, requests.reject),
        ]
    standing = [each.message for each in editor.edits]
    if as_json:
        say(json.dumps({"done": done, "edits": standing}))
    elif done:
        for message in done:
            say(message)
    elif standing:
        print_table(("step", "correction"), [(str(n), m) for n, m in enumerate(standing, 1)])
    else:
        say(f"{result} has no corrections. See 'sal-ros edit --help'.")
