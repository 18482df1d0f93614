"""How often `sal-ros name` is right in the real rooms: `python -m benchmarks.names DATA`."""

import json
import sys
import tempfile
from pathlib import Path

import sal_ros
from benchmarks.command import run_command
from benchmarks.questions import covered_objects
from benchmarks.rooms import ROOMS
from benchmarks.tables import print_rows
from sal_ros.evaluation.truth import Truth


def judge(result: Path, truth: Path) -> tuple[int, int, int]:
    """Name a result's candidates, and count the right names, the wrong ones and the unnamed.

    A name is right if it holds one of the words in `kinds.json` for an object that it covers.
    """
    sal_ros.name(result)
    kinds, covered = (
        json.loads((truth / "kinds.json").read_bytes()),
        covered_objects(result, Truth(truth)),
    )
    ids_by_name = sal_ros.count(result)
    unnamed = ids_by_name.pop("unnamed", [])
    are_right = [
        any(word in name for true in covered[id] for word in kinds[str(true)].split("|"))
        for name, ids in ids_by_name.items()
        for id in ids
    ]
    return are_right.count(True), are_right.count(False), len(unnamed)


def main(data: Path) -> None:
    """Run each room with the pretrained networks, and print its counts."""
    rows = []
    for room in ROOMS:
        with tempfile.TemporaryDirectory() as path:
            run_command("run", data / room, "--out", result := Path(path, room), "--learned")
            rows.append([room, *judge(result, data / "model-labelled" / room)])
    print_rows(["", "right names", "wrong names", "unnamed"], rows)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
