"""Builds a large map from copies of one room's candidates."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sal_ros import Config
from sal_ros.data.result import Result
from sal_ros.io.results.folder import Checkpoint
from sal_ros.mapping.details import Move
from sal_ros.report.recorder import Recorder
from sal_ros.state.saved_map import SavedMap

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


def write(saved: SavedMap, path: Path, results: Iterable[Result] = (), input: str = "") -> None:
    """Save the map as a result folder, with all candidates past `max_candidates` as stored ones.

    `results` are the folder's frames, and `input` is their recording.
    """
    recorder, objects = Recorder(path, Config(learned=False), {"input": input}), saved.objects
    for result in results:
        recorder.add(result)
    stored = objects.candidate_ids[Config().tracking.max_candidates :]
    recorder.folder.retire(objects.candidates(stored))
    for id in stored:
        objects.store(id, kept_views=0)
    recorder.save(Checkpoint(objects.candidates(objects.candidate_ids), saved), finished=True)
