"""The map that a node's `map` parameter names."""

import contextlib
from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.io.results.files import earlier_run
from sal_ros.io.results.map_loading import NoMapError, load_map
from sal_ros.nodes.output.archive import runs_in
from sal_ros.saved_map import SavedMap

LATEST = "latest"


def earlier_map(map: str, output_dir: str, node: str) -> SavedMap | None:
    """A damaged one is refused: an older one would hand out its ids again."""
    if map.lower() != LATEST:
        return load_map(map)
    if not output_dir:
        raise InputError("The latest map is looked for in output_dir. Set that too.")
    for _, folder in sorted(runs_in(Path(output_dir).expanduser()).items(), reverse=True):
        if (earlier_run(folder) or {}).get("node", node) == node:  # Nodes may share the folder.
            with contextlib.suppress(NoMapError):
                return load_map(folder)
    return None
