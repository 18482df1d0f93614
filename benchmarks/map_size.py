"""`python -m benchmarks.map_size SEQUENCE`: what a large map costs. The sequence needs poses."""

import dataclasses
import itertools
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.tables import print_rows
from benchmarks.wearable import resident_megabytes
from sal_ros import Config, Discovery, load_map
from sal_ros.io.results.files import MAP
from sal_ros.io.results.folder import Checkpoint, ResultFolder
from sal_ros.io.sources import open_source
from sal_ros.libraries import configure_libraries
from sal_ros.mapping.details import Move
from sal_ros.simulation.warm_up import warm_up
from sal_ros.state.saved_map import SavedMap

SIZES = (100, 1000, 10_000)
FRAMES = 100
SPACING, ROW = 20.0, 20  # metres between two copies of the room, and copies in a row


def copies_of(room: SavedMap, count: int) -> SavedMap:
    """Return a map of `count` candidates: those of `room`, and copies of them on a grid."""
    originals = room.objects.candidate_ids
    objects = room.objects.subset(originals)
    world = room.keyframes[0].pose.world
    for number in range(count - len(originals)):
        copy, index = divmod(number, len(originals))
        id, motion = room.next_id + number, np.eye(4)
        motion[:2, 3] = SPACING * (np.array(divmod(copy, ROW)) + 1)
        objects.copy(originals[index], id)
        record = objects.table.records[objects.table.row(id)]
        for name in ("center", "viewpoint"):
            record[name] += motion[:3, 3]
        objects.table.samples[objects.table.row(id)] += motion[:3, 3]
        objects.details.move(id, Move(motion, world, world))
    return dataclasses.replace(room, objects=objects, next_id=room.next_id + count)


def write(saved: SavedMap, path: Path) -> None:
    """Save the map as a result folder, with all candidates past `max_candidates` as stored ones."""
    folder, objects = ResultFolder(path, Config(learned=False), {}), saved.objects
    stored = objects.candidate_ids[Config().tracking.max_candidates :]
    folder.retire(objects.candidates(stored))
    for id in stored:
        objects.store(id, kept_views=0)
    folder.save(Checkpoint(objects.candidates(objects.candidate_ids), saved), finished=True)


def load_cost(folder: Path) -> tuple[float, float]:
    """Return the seconds and megabytes that loading the map takes. Call it in a fresh process."""
    warm_up(Config())
    megabytes, start = resident_megabytes(), time.perf_counter()
    discovery = Discovery(Config(learned=False), map=load_map(folder))
    seconds = time.perf_counter() - start
    assert discovery.origin
    return seconds, resident_megabytes() - megabytes


def main(sequence: Path) -> None:
    """Print the loading time, memory, disk space and time per frame for each size of map."""
    configure_libraries()
    frames = list(itertools.islice(open_source(sequence).frames(), FRAMES))
    first = Discovery(Config(learned=False))
    for frame in frames:
        first.process(frame)
    room, rows = first.snapshot(), []
    discoveries = [Discovery(Config(learned=False), map=room)]
    for size in SIZES:
        with tempfile.TemporaryDirectory() as path:
            write(copies_of(room, size), Path(path))
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                seconds, megabytes = process.submit(load_cost, Path(path)).result()
            discoveries.append(Discovery(Config(learned=False), map=load_map(path)))
            disk = Path(path, MAP).stat().st_size / 1e6
        rows.append([str(size), f"{seconds:.2f}", f"{megabytes:.0f}", f"{disk:.0f}"])

    times = np.zeros(len(discoveries))
    for frame in frames:  # They take turns, so that the machine's load is the same for all.
        for index, discovery in enumerate(discoveries):
            start = time.perf_counter()
            discovery.process(frame)
            times[index] += 1000 * (time.perf_counter() - start) / len(frames)
    print(
        f"The room alone has {len(room.objects.details)} candidates, and takes {times[0]:.1f} ms."
    )
    print_rows(
        ["candidates", "loading, s", "memory, MB", "file, MB", "a frame, ms", "times the room's"],
        (
            [*row, ms, f"{ms / times[0]:.2f}"]
            for row, ms in zip(rows, times[1:].tolist(), strict=True)
        ),
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
