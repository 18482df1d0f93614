"""Reads one camera of a bag as a stream of frames."""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sal_ros.config import Config
from sal_ros.data.frame import Frame
from sal_ros.errors import DamagedFrameError, InputError, unknown_name
from sal_ros.io.bags.bag_poses import BagPoses
from sal_ros.io.bags.container import Bag, deserialize
from sal_ros.io.bags.pose_coverage import PoseCoverage
from sal_ros.io.bags.realsense import RealSenseRecording, as_camera_info, stream_of
from sal_ros.io.bags.records import Record
from sal_ros.io.bags.topics import choose_topics
from sal_ros.io.geometry.calibration import calibration_of_message, is_rectified
from sal_ros.io.messages.assembler import Assembler
from sal_ros.io.messages.capture import Capture, unit_of
from sal_ros.io.messages.decoding import encoding_of, stamp_ns
from sal_ros.io.messages.tf import frame_name
from sal_ros.io.source import Entry, ReadOptions, Source, describe_calibration

# `sal-ros convert` writes a Header for each frame here, whose frame_id is the original name.
SOURCE_NAMES = "/sal_ros/source_frame"
NAMES_KEPT = 1000
NAMED_FRAMES = 5  # the most TF frames that a hint lists
OTHER_CLOCK = 60_000_000_000  # ns; TF that is further from its images is on another clock


class BagSource(Source):
    """One camera's frames from a bag, with poses from TF if a world frame is given."""

    def __init__(self, path: Path, files: list[Path], config: Config, options: ReadOptions) -> None:
        super().__init__(path, options, config)
        self._bag = bag = Bag(path, files)
        self.losses = bag.losses
        self.topics = topics = choose_topics(bag, options, config.use_depth)
        self._firsts = {name: self._standard(name, bag.first(name)) for name in topics if name}
        self.first_stamp_ns = stamp_ns(self._firsts[topics.color])
        self._realsense = None
        if topics.depth and stream_of(topics.depth):
            self._realsense = RealSenseRecording(bag, topics.color, topics.depth)
        scale = config.depth_scale or (self._realsense.depth_scale() if self._realsense else 0.0)
        self._config = config.updated({"use_depth": bool(topics.depth), "depth_scale": scale})
        self._color_frame = frame_name(self._firsts[topics.color].header.frame_id)
        self._camera_frame = options.optical_frame or self._color_frame
        self._depth_to_color = self._find_depth_to_color()
        if options.world_frame:
            self._check_world_frame()
        self.frame_count = sum(n for topic, n in bag.counts.items() if topic.name == topics.color)
        self.has_poses = bool(options.world_frame)
        if topics.depth:
            self.unit = unit_of(self._firsts[topics.depth], self._config.depth_scale)
            is_ours = any(topic.name == SOURCE_NAMES for topic in bag.counts)
            if not config.depth_scale and (scale or is_ours):
                self.unit = self.unit._replace(origin="the bag's")
        self.unused_worlds: list[str] = []  # the TF frames in which the camera moves, outer first
        self.facts = self._facts()

    def entries(self) -> Iterator[Entry]:
        """Yield an entry for each image pair, and for each damaged image, in the bag's order."""
        topics = self.topics
        poses = BagPoses(self._bag) if self.options.world_frame else None
        assembler = self._assembler(poses)
        coverage = PoseCoverage(self, assembler.poses)
        source_names: dict[int, str] = {}
        colors = paired = 0

        def ready(final: bool = False) -> Iterator[Entry]:
            nonlocal paired
            for capture in assembler.captures(final):
                paired += 1
                color, load = capture.color, functools.partial(self._load, capture, coverage)
                original = source_names.get(color.stamp_ns)
                coverage.see(capture)
                yield Entry(color.label, color.stamp_ns, load, original, capture.restarts)

        for record in self._bag.records({*self._firsts, SOURCE_NAMES}):
            topic, name = record.topic.name, f"{colors:06d}"
            colors += topic == topics.color
            if poses:
                poses.advance_to(record.received_ns)
            try:
                message = self._message(record)
            except DamagedFrameError as error:
                if topic in (topics.color, topics.depth):
                    yield Entry(name, None, functools.partial(_raise, error))
                continue
            if topic == topics.color:
                assembler.add_color(message, record.received_ns, name)
            elif topic == topics.depth:
                assembler.add_depth(message, record.received_ns)
            elif topic == SOURCE_NAMES:
                source_names[message.stamp.sec * 10**9 + message.stamp.nanosec] = message.frame_id
                if len(source_names) > NAMES_KEPT:
                    del source_names[next(iter(source_names))]
            if message and topic == topics.color_info:
                assembler.color_infos.add(message)
            if message and topic == topics.depth_info:
                assembler.depth_infos.add(message)
            yield from ready()
        yield from ready(final=True)
        if not self._are_poses_optional:
            coverage.refuse_if_empty()
        if not paired and assembler.pairer.offset is not None:
            raise InputError(
                f"{topics.color} and {topics.depth} never pair: the depth stamps are "
                f"{assembler.pairer.offset:+.3f} s off. Stamp both from one clock, "
                "or use --no-depth; "
                "if the camera stood still, allow the gap with --set pair_tolerance=SECONDS."
            )
        if paired < colors:
            self.facts["left out"] = (
                f"{colors - paired} colour image(s) that were damaged, late or without depth"
            )

    def _message(self, record: Record) -> Any:
        message = self._standard(record.topic.name, deserialize(record))
        if self._realsense and record.topic.name in (self.topics.color, self.topics.depth):
            self._realsense.complete(message, record)
        return message

    def _standard(self, topic: str, message: Any) -> Any:
        is_info = topic in (self.topics.color_info, self.topics.depth_info)
        return as_camera_info(message) if is_info else message

    def _load(self, capture: Capture, coverage: PoseCoverage) -> Frame:
        # A RealSense's unit can be changed while it records.
        unit = getattr(capture.depth.message, "depth_units", 0) if capture.depth else 0
        if unit and unit != capture.config.depth_scale and not self.config.depth_scale:
            config = capture.config.updated({"depth_scale": unit})
            capture = dataclasses.replace(capture, config=config)
        frame = capture.decode()
        coverage.count(capture)
        return frame

    def _assembler(self, poses: BagPoses | None) -> Assembler:
        """Make an assembler that already has the first CameraInfos and the depth's extrinsics.

        These may be sent only once, and a bag may hold them later than its first images.
        """
        topics, options = self.topics, self.options
        assembler = Assembler(self._config, options, is_rectified(topics.color))
        assembler.warn = self.warn
        assembler.poses, assembler.depth_to_color = poses or assembler.poses, self._depth_to_color
        if self._realsense and self._depth_to_color is not None:
            assembler.is_unregistered = not np.allclose(self._depth_to_color, np.eye(4))
        for infos, topic in [
            (assembler.color_infos, topics.color_info),
            (assembler.depth_infos, topics.depth_info),
        ]:
            if topic:
                infos.add(self._firsts[topic])
        return assembler

    def _find_depth_to_color(self) -> np.ndarray | None:
        if not self.topics.depth:
            return None
        if self._realsense and (recorded := self._realsense.depth_to_color()) is not None:
            return recorded
        depth_frame = frame_name(self._firsts[self.topics.depth].header.frame_id)
        if depth_frame == self._color_frame:
            return None
        return BagPoses(self._bag).first(self._color_frame, depth_frame)

    def _check_world_frame(self) -> None:
        world, camera = frame_name(self.options.world_frame), self._camera_frame
        poses = BagPoses(self._bag)
        if poses.read_until_joined(world, camera):
            if poses.world_frames(camera) or poses.world_frames(world):
                self._check_clocks(poses)
            return
        if not poses.frames:
            raise InputError(
                f"{self.path} has no TF. Leave out --world-frame; the motion is then estimated."
            )
        if world not in poses.frames:
            raise unknown_name("TF frame", world, poses.frames)
        raise InputError(
            f"TF does not lead from {world!r} to the camera's frame {camera!r}. Choose another "
            "--world-frame, or name the camera's with --optical-frame: "
            f"{', '.join(sorted(poses.frames))}."
        )

    def _check_clocks(self, poses: BagPoses) -> None:
        """Refuse TF on another clock now, rather than after no frame has found a pose."""
        first = next(self._bag.records([self.topics.color]))
        stamp = stamp_ns(self._firsts[self.topics.color]) or first.received_ns
        offsets = [delay - (first.received_ns - stamp) for delay in poses.delays]
        if offsets and abs(lag := min(offsets, key=abs)) > OTHER_CLOCK:
            raise InputError(
                f"The stamps of TF are {abs(lag) / 1e9:.0f} s "
                f"{'behind' if lag > 0 else 'ahead of'} the images'. Stamp both from one clock, "
                "or leave out --world-frame; the motion is then estimated."
            )

    def _facts(self) -> dict[str, str]:
        topics, options = self.topics, self.options

        def image(topic: str) -> str:
            message = self._firsts[topic]
            return f"{topic} ({encoding_of(message)}, frame {message.header.frame_id!r})"

        calibration, origin = options.calibration, "given"
        if not calibration and topics.color_info and topics.depth:
            origin = topics.color_info
            calibration = calibration_of_message(self._firsts[origin], is_rectified(topics.color))
        facts = {
            "layout": self._bag.kind,
            "frames": str(self.frame_count),
            "colour": image(topics.color),
            "depth": image(topics.depth) if topics.depth else "none: colour only",
            **({"unit": str(self.unit)} if self.unit else {}),
            "intrinsics": describe_calibration(calibration, origin),
            "stamps": "from the headers"
            if stamp_ns(self._firsts[topics.color])
            else "the bag's receive times",
            "poses": f"TF, in {options.world_frame}" if options.world_frame else self._unused_tf(),
        }
        if self._depth_to_color is not None:
            facts["registration"] = "by sal_ros, unless the depth is registered already"
        return facts

    def _unused_tf(self) -> str:
        poses = BagPoses(self._bag)
        poses.survey()
        self.unused_worlds = poses.world_frames(self._camera_frame)
        if worlds := self.unused_worlds:
            hint = f"for those of the bag's TF, give --world-frame {' or '.join(worlds)}"
        elif fixed := poses.ancestry(self._camera_frame)[:0:-1]:
            hint = f"the bag's TF fixes the camera in {fixed[0]}; if so, give it as --world-frame"
        elif worlds := sorted({poses.ancestry(frame)[-1] for frame in poses.frames}):
            hint = (
                f"the bag's TF does not lead from {' or '.join(worlds[:NAMED_FRAMES])} to "
                f"{self._camera_frame!r}, so --world-frame needs --optical-frame"
            )
        else:
            hint = ""
        return "estimated from the images" + (f" ({hint})" if hint and not self._realsense else "")


def _raise(error: InputError) -> Frame:
    raise error
