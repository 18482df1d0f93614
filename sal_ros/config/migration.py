"""Brings the settings in a file from an earlier release up to date."""

from typing import Any

_SPLIT_FROM_MERGE_TREE = ("proposals.network", "proposals.suggested")


def migrated(values: dict[str, Any]) -> dict[str, Any]:
    """Return a file's values by their dotted names, with the meaning that they had when written.

    Up to version 0.2.0, `proposals.merge_tree` also switched two things that now have settings
    of their own. A file that names neither of those is taken to be that old.

    Up to version 0.3.0, `learned` was off by default. A file that turns off even the built-in
    network, as a copy of a paper's preset does, keeps it off unless it says otherwise.
    """
    is_old = values.keys().isdisjoint(_SPLIT_FROM_MERGE_TREE)
    if is_old and values.get("proposals.merge_tree") is False:
        values = values | dict.fromkeys(_SPLIT_FROM_MERGE_TREE, False)
    if values.get("proposals.network") is False:
        values = {"learned": False} | values
    return values
