"""Reads a bag's cameras as one stream of frames, in the order of their stamps."""

import dataclasses
import heapq
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from sal_ros.config import Config
from sal_ros.data.camera_names import MOST_CAMERAS, frame_name_of
from sal_ros.errors import InputError
from sal_ros.io.bags.bag_poses import BagPoses
from sal_ros.io.bags.bag_source import BagSource
from sal_ros.io.bags.container import Bag
from sal_ros.io.bags.topics import SeveralCamerasError
from sal_ros.io.bags.world_frame import open_camera
from sal_ros.io.source import Entry, Reading, ReadOptions, Skipped, Source

_Timed = tuple[tuple[int, int], Reading | Skipped]


def open_cameras(path: Path, files: list[Path], config: Config, options: ReadOptions) -> Source:
    """Open the cameras that the options name, or else all of the bag's that TF connects."""
    if "," in options.color_topic:
        topics = [each.strip() for each in options.color_topic.split(",") if each.strip()]
        return SeveralCameras(path, files, config, options, topics, must_have_all=True)
    try:
        return open_camera(path, files, config, options)
    except SeveralCamerasError as choice:
        try:
            return SeveralCameras(path, files, config, options, choice.topics, must_have_all=False)
        except InputError as error:
            raise InputError(f"{error} {choice}") from error


class SeveralCameras(Source):
    """The frames of several RGB-D cameras in a bag, with their poses in one world frame."""

    def __init__(
        self,
        path: Path,
        files: list[Path],
        config: Config,
        options: ReadOptions,
        topics: list[str],
        must_have_all: bool,
    ) -> None:
        super().__init__(path, options, config)
        if (
            options.calibration
            or options.depth_topic
            or options.info_topic
            or options.optical_frame
        ):
            raise InputError(
                "Intrinsics, topics and an optical frame can be given for one camera only."
            )
        if not config.use_depth or len(topics) > MOST_CAMERAS:
            raise InputError(f"Cameras share a map only with depth, and at most {MOST_CAMERAS}.")
        world = options.world_frame or _common_root(Bag(path, files), topics)
        sources: dict[str, BagSource] = {}
        problems: dict[str, str] = {}
        for topic in topics:
            own = dataclasses.replace(options, color_topic=topic, world_frame=world)
            try:
                sources[topic] = BagSource(path, files, config, own)
            except InputError as error:
                problems[topic] = str(error)
        problems |= {
            t: "It has no depth of its own." for t in sources if not _has_depth(t, sources)
        }
        left_out = [f"The camera {topic} is left out. {problems[topic]}" for topic in problems]
        if len(problems) == len(topics) or (problems and must_have_all):
            raise InputError("Cannot use the camera {}. {}".format(*next(iter(problems.items()))))
        names = dict(zip(topics, camera_names(topics), strict=True))
        self._sources = {names[t]: source for t, source in sources.items() if t not in problems}
        self.warnings, self.camera_names, self.has_poses = left_out, [*self._sources], True
        first, *_ = chosen = self._sources.values()
        self.unit, self.frame_count = first.unit, sum(each.frame_count or 0 for each in chosen)
        start = min(each.first_stamp_ns for each in chosen)
        self.facts = {"layout": first.facts["layout"], "poses": f"TF, in {world}"}
        for name, source in self._sources.items():
            source.start_ns = start or None
            own_facts = source.facts.keys() - self.facts.keys()
            self.facts |= {f"{name} {k}": v for k, v in source.facts.items() if k in own_facts}

    @property
    def summary(self) -> str:
        """One line that names the bag's format, the cameras and the source of the poses."""
        cameras = ", ".join(f"{name} ({each.topics.color})" for name, each in self._sources.items())
        return f"Reading {self.facts['layout']}; cameras: {cameras}; poses: {self.facts['poses']}."

    def entries(self) -> Iterator[Entry]:
        """Yield the entries of one camera after another. Only `readings` interleaves them."""
        for source in self._sources.values():
            yield from source.entries()

    def readings(self) -> Iterator[Reading | Skipped]:
        """Yield the selected frames of all cameras in the order of their stamps."""
        has_frames = False
        streams = (self._stream(name, source) for name, source in self._sources.items())
        for _, reading in heapq.merge(*streams, key=lambda timed: timed[0]):
            has_frames |= isinstance(reading, Reading)
            yield reading
        if not has_frames:
            raise InputError(f"No frame of {self.path} could be read. {' '.join(self.losses)}")

    def _stream(self, name: str, source: BagSource) -> Iterator[_Timed]:
        """Yield one camera's readings with sort keys. A failure is noted in `losses`."""
        sequence, stamp, failure = 0, 0, []
        try:
            for reading in source.readings():
                if isinstance(reading, Skipped):
                    yield (
                        (sequence, stamp),
                        reading._replace(name=frame_name_of(name, reading.name)),
                    )
                    continue
                sequence, stamp = sequence + reading.restarts, reading.frame.stamp_ns or 0
                yield (sequence, stamp), reading._replace(frame=reading.frame.of_camera(name))
        except InputError as error:
            failure.append(f"The camera {name} has failed. {error}")
        self.losses += [each for each in source.losses + failure if each not in self.losses]
        for warning in source.warnings:
            self.warn(f"{name}: {warning}")


def camera_names(topics: list[str]) -> list[str]:
    """Name each camera by the first part in which the topics differ, or else by its number."""
    shared = _shared_length(*topics)
    parts = [f"/{topic.strip('/')}"[shared:].strip("/").partition("/")[0] for topic in topics]
    names = ["_".join(re.findall("[A-Za-z0-9]+", part)) for part in parts]
    is_usable = all(name[:1].isalpha() and len(name) < 64 for name in names)
    if is_usable and len({name.lower() for name in names}) == len(names):
        return names
    return [f"camera{number}" for number in range(1, len(topics) + 1)]


def _has_depth(color: str, sources: dict[str, BagSource]) -> bool:
    """Return whether a camera has depth of its own. A shared topic goes to the nearest name."""
    depth = sources[color].topics.depth
    rivals = [topic for topic, source in sources.items() if source.topics.depth == depth]
    return bool(depth and color == max(rivals, key=lambda topic: _shared_length(topic, depth)))


def _shared_length(*topics: str) -> int:
    return len(posixpath.commonpath([f"/{topic.strip('/')}" for topic in topics]))


def _common_root(bag: Bag, topics: list[str]) -> str:
    poses = BagPoses(bag)
    poses.survey()
    frames = [first.header.frame_id for topic in topics if (first := bag.first(topic))]
    roots = [chain[-1] for frame in frames if len(chain := poses.ancestry(frame)) > 1]
    if len(roots) < 2 or roots.count(root := max(roots, key=roots.count)) < 2:
        raise InputError("No TF ties the cameras to one frame, so they cannot share a map.")
    return root
