"""Brings the settings in a file from an earlier release up to date."""

from typing import Any

_SPLIT_FROM_MERGE_TREE = ("proposals.network", "proposals.suggested")


def migrated(values: dict[str, Any]) -> dict[str, Any]:
    """Return a file's values by their dotted names, with the meaning that they had when written.

    Up to version 0.2.0, `proposals.merge_tree` also switched two things that now have settings
    of their own. A file that names neither of those is taken to be that old.
    """
    is_old = values.keys().isdisjoint(_SPLIT_FROM_MERGE_TREE)
    if is_old and values.get("proposals.merge_tree") is False:
        return values | dict.fromkeys(_SPLIT_FROM_MERGE_TREE, False)
    return values
