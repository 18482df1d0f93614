"""A bag's camera as a stream of frames."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sal_ros.config import Config
from sal_ros.errors import DamagedFrameError, InputError, unknown_name
from sal_ros.frame import Frame
from sal_ros.io.assembler import Assembler
from sal_ros.io.bags.container import Bag, deserialize
from sal_ros.io.bags.realsense import recorded_depth_scale, recorded_extrinsics
from sal_ros.io.bags.topics import choose_topics
from sal_ros.io.calibration import calibration_of_message, is_rectified
from sal_ros.io.capture import Capture, unit_of
from sal_ros.io.decoding import encoding_of, stamp_ns
from sal_ros.io.source import Entry, ReadOptions, Source, describe_calibration
from sal_ros.io.tf import PoseBuffer, frame_name

SOURCE_NAMES = "/sal_ros/source_frame"  # a Header per frame, whose frame_id is its original name
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
NAMES_KEPT = 1000


class BagSource(Source):
    def __init__(self, path: Path, files: list[Path], config: Config, options: ReadOptions) -> None:
        super().__init__(path, options, config)
        self._bag = bag = Bag(path, files)
        self.losses = bag.losses
        self._topics = topics = choose_topics(bag, options, config.use_depth)
        self._firsts = {name: bag.first(name) for name in topics if name}
        recorded_scale = recorded_depth_scale(bag, topics.depth) if topics.depth else 0.0
        self._config = config.updated(
            {"use_depth": bool(topics.depth), "depth_scale": config.depth_scale or recorded_scale}
        )
        tf = sorted({topic.name for topic in bag.counts if topic.type in TF_TYPES})
        self._static_tf = [name for name in tf if name.endswith("tf_static")]
        self._moving_tf = [name for name in tf if name.endswith("tf")]
        self._color_frame = frame_name(self._firsts[topics.color].header.frame_id)
        self._depth_to_color = self._find_depth_to_color()
        if options.world_frame:
            self._check_world_frame()
        self.frame_count = sum(n for topic, n in bag.counts.items() if topic.name == topics.color)
        self.has_poses = bool(options.world_frame)
        if topics.depth:
            self.unit = unit_of(self._firsts[topics.depth], self._config.depth_scale)
            is_ours = any(topic.name == SOURCE_NAMES for topic in bag.counts)
            if not config.depth_scale and (recorded_scale or is_ours):
                self.unit = self.unit._replace(origin="the bag's")
        self.facts = self._facts()

    def entries(self) -> Iterator[Entry]:
        topics, assembler = self._topics, self._assembler()
        moving_tf = self._moving_tf if self.options.world_frame else []
        source_names: dict[int, str] = {}
        colors = paired = 0
        for record in self._bag.records({*self._firsts, *moving_tf, SOURCE_NAMES}):
            topic, name = record.topic.name, f"{colors:06d}"
            colors += topic == topics.color
            try:
                message = deserialize(record)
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
            elif topic in moving_tf:
                assembler.poses.add_message(message, is_static=False)
            if topic == topics.color_info:
                assembler.color_infos.add(message)
            if topic == topics.depth_info:
                assembler.depth_infos.add(message)
            for capture in assembler.captures():
                paired += 1
                yield _entry(capture, source_names)
        for capture in assembler.captures(final=True):
            paired += 1
            yield _entry(capture, source_names)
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

    def _assembler(self) -> Assembler:
        """Primed with what is sent once, which a bag may hold later than its first images."""
        topics, options = self._topics, self.options
        assembler = Assembler(self._config, options, is_rectified(topics.color))
        assembler.warn = self.warn
        assembler.poses, assembler.depth_to_color = self._static_poses(), self._depth_to_color
        for infos, topic in [
            (assembler.color_infos, topics.color_info),
            (assembler.depth_infos, topics.depth_info),
        ]:
            if topic:
                infos.add(self._firsts[topic])
        return assembler

    def _static_poses(self) -> PoseBuffer:
        poses = PoseBuffer()
        for topic in self._static_tf:
            for message in self._bag.messages(topic):
                poses.add_message(message, is_static=True)
        return poses

    def _first_pose(self, target: str, source: str) -> tuple[np.ndarray | None, PoseBuffer]:
        """The first motion that TF gives between two frames, and all that was read to find it."""
        poses = self._static_poses()
        pose = poses.lookup(target, source, 0)
        moving = (message for topic in self._moving_tf for message in self._bag.messages(topic))
        while pose is None and (message := next(moving, None)):
            poses.add_message(message, is_static=False)
            pose = poses.latest(target, source)
        return pose, poses

    def _find_depth_to_color(self) -> np.ndarray | None:
        if not self._topics.depth:
            return None
        depth_frame = frame_name(self._firsts[self._topics.depth].header.frame_id)
        if depth_frame == self._color_frame:
            return recorded_extrinsics(self._bag, self._topics.color, self._topics.depth)
        return self._first_pose(self._color_frame, depth_frame)[0]

    def _check_world_frame(self) -> None:
        world = frame_name(self.options.world_frame)
        camera = self.options.optical_frame or self._color_frame
        pose, poses = self._first_pose(world, camera)
        if pose is not None:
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

    def _facts(self) -> dict[str, str]:
        topics, options = self._topics, self.options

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
            "poses": f"TF, in {options.world_frame}"
            if options.world_frame
            else "estimated from the images",
        }
        if self._depth_to_color is not None:
            facts["registration"] = "by sal_ros, unless the depth has the colour's intrinsics"
        return facts


def _entry(capture: Capture, source_names: dict[int, str]) -> Entry:
    color = capture.color
    return Entry(
        color.label,
        color.stamp_ns,
        capture.decode,
        source_names.get(color.stamp_ns),
        capture.restarts,
    )


def _raise(error: InputError) -> Frame:
    raise error
