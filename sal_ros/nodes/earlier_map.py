"""Finds and loads the map that a node's `map` parameter names."""

import dataclasses
from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.io.results.files import earlier_run
from sal_ros.io.results.folder import RESERVED_IDS
from sal_ros.io.results.map_loading import load_map
from sal_ros.io.results.reading import NoMapError
from sal_ros.nodes.output.archive import runs_in
from sal_ros.state.saved_map import SavedMap

LATEST = "latest"


def earlier_map(map: str, output_dir: str, node: str) -> SavedMap | None:
    """Load the map in the folder `map`, or for "latest" this node's newest in `output_dir`.

    Returns None if there is no map yet. A damaged map is refused, because falling back to an older
    one would give out the damaged map's ids again.
    """
    if map.lower() != LATEST:
        return load_map(map)
    if not output_dir:
        raise InputError("The latest map is looked for in output_dir. Set that too.")
    next_id = 1
    for _, folder in sorted(runs_in(Path(output_dir).expanduser()).items(), reverse=True):
        if (run := earlier_run(folder) or {}).get("node", node) != node:
            continue  # Nodes may share the folder.
        try:
            saved = load_map(folder)
        except NoMapError:  # That run was killed before it saved a map, but may have given out ids.
            next_id = max(next_id, run.get("first_id", 0) + RESERVED_IDS)
        else:
            return dataclasses.replace(saved, next_id=max(saved.next_id, next_id))
    return None
