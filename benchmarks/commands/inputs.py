"""Generates the recordings and the map on which the commands are timed, from the simulator."""

import dataclasses
import itertools
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks import map_size
from benchmarks.commands.gaze import FPS, gaze
from benchmarks.commands.sizes import BAG_RATE, SMALL, Size
from sal_ros import Config, Discovery
from sal_ros.data.look import Subject
from sal_ros.io.bags.writer import BagWriter
from sal_ros.io.images import encode_image
from sal_ros.io.results.listing import read_listing
from sal_ros.io.source import Reading, ReadOptions
from sal_ros.io.sources import open_source
from sal_ros.semantics.looks import crop_of
from sal_ros.semantics.recogniser import Recogniser
from sal_ros.semantics.result_looks import result_looks
from sal_ros.simulation.export import write_frame_set
from sal_ros.simulation.scene import NO_ASSETS
from sal_ros.simulation.sensor import Sensor
from sal_ros.simulation.shots import Shot, desk_shots, random_still

SEED = 2_000_001  # No model was fitted on the scenes of this seed or the following ones.
WALK, ROOM_RATE = 40, 5  # the frames in a walk past a desk, and their rate in Hz
DIFFERENT_STILLS = 50
ZOOM = 0.5  # of the bag and the stills, which are 320x240


def write_room(path: Path, size: Size) -> None:
    """Write the walk that the map was made of, at 640x480, as a bag with its true labels."""
    _write_laps(_walk(zoom=1), WALK, ROOM_RATE, path)


def write_bag(path: Path, size: Size) -> None:
    """Write a bag that plays a walk forwards and backwards in turn, with its true labels."""
    _write_laps(_walk(ZOOM), size.bag_seconds * BAG_RATE, BAG_RATE, path)


def write_map(path: Path, size: Size) -> None:
    """Write the result of the bag `room` beside it, with copies of its candidates on a grid."""
    room, discovery = path.with_name("room") / "bag", Discovery(Config(learned=False))
    if not room.exists():
        write_room(room.parent, size)
    frames = open_source(room, options=ReadOptions(world_frame="world")).frames()
    results = [*map(discovery.process, frames)]
    saved = map_size.copies_of(discovery.snapshot(), size.candidates)
    map_size.write(saved, path, results, str(room))


def write_embedded(path: Path, size: Size) -> None:
    """Write the `map` beside it again, with embeddings for all candidates but the first few.

    A copy gets those of its original, since the network would take half an hour for them all.
    """
    if not (original := path.with_name("map")).exists():
        write_map(original, size)
    shutil.copytree(original, path, copy_function=os.link)
    entries, recogniser = read_listing(path)[1][SMALL.candidates :], Recogniser(Config())
    crops = {each["id"]: tuple(map(crop_of, each["views"])) for each in entries if each["views"]}
    different = {crops[each["id"]]: each for each in entries if each["views"]}
    with result_looks(path, [*different.values()], recogniser) as looks:
        found = looks.of_candidates(iter)
        for id, own in crops.items():
            looks.kept[Subject(recogniser.model, id)] = found[different[own]["id"]]


def write_stills(path: Path, size: Size) -> None:
    """Write a frame set of cluttered tables, in which the same few stills repeat."""
    different = min(size.stills, DIFFERENT_STILLS)
    write_frame_set((random_still(SEED + n, zoom=ZOOM) for n in range(different)), path)
    for kind, number in itertools.product(("color", "depth", "labels"), range(size.stills)):
        _repeat(path / kind, number, different)


def write_video(path: Path, size: Size) -> None:
    """Write a colour video whose gaze wanders over an enlarged still."""
    path.mkdir()
    with av.open(str(path / "video.mp4"), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "superfast"})
        stream.width, stream.height = size.video_size
        for frame in itertools.islice(gaze(), size.video_frames):
            rgb = np.asarray(cv2.resize(frame.color, size.video_size), np.uint8)
            picture = av.VideoFrame.from_ndarray(rgb, "rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


WRITERS: dict[str, Callable[[Path, Size], None]] = {
    "room": write_room,
    "map": write_map,
    "embedded": write_embedded,
    "bag": write_bag,
    "stills": write_stills,
    "video": write_video,
}


def _walk(zoom: float) -> Iterable[Shot]:
    return desk_shots(SEED, WALK, NO_ASSETS, zoom, Sensor.random, is_walk=True)


def _write_laps(walk: Iterable[Shot], count: int, rate: int, path: Path) -> None:
    (labels := path / "labels").mkdir(parents=True)
    shots, writer = [*walk], BagWriter(path / "bag", "mcap")
    lap = shots + shots[::-1]
    for number, shot in zip(range(count), itertools.cycle(lap)):
        stamp, name = number * 10**9 // rate, f"{number:06d}"
        frame = dataclasses.replace(shot.frame, stamp_ns=stamp, pose=shot.pose, name=name)
        writer.add(Reading(frame, None, False))
        if number < len(lap):
            (labels / f"{name}.png").write_bytes(encode_image(shot.labels.clip(0).astype("u1")))
        _repeat(labels, number, len(lap))
    writer.close()


def _repeat(folder: Path, number: int, period: int) -> None:
    if number >= period:
        os.link(folder / f"{number % period:06d}.png", folder / f"{number:06d}.png")
