"""Finds a camera's topics in a bag, or lists the choices."""

import itertools
import posixpath
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.io.bags import realsense
from sal_ros.io.bags.container import Bag
from sal_ros.io.bags.records import Topic
from sal_ros.io.messages.decoding import decode_color, decode_depth, encoding_of
from sal_ros.io.source import ReadOptions

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
TRIED_MESSAGES = 30  # A topic whose first messages are all damaged is not read.
WIDEST_CAMERA = 3  # width over height; an organised cloud that is wider is a lidar's
DEPTH_ENCODINGS = ("16uc1", "16sc1", "32fc1", "64fc1", "z16")

_READ_TRANSPORTS = ("", "zstd", "compressedDepth", "compressed")  # the best first
_TRANSPORT = re.compile(r"/(compressed(Depth)?|zstd|theora|ffmpeg|foxglove|avif|svtav1|h26[45])$")
_PICTURE_TYPE = re.compile(r"Image|Packet|Video|PointCloud")
_DEPTH_TYPE = re.compile(r"RGBD|Disparity|DepthImage")


def _words(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({words})(?![a-z])", re.IGNORECASE)


_AUXILIARY_IMAGE = _words(
    "ir|infra|infrared|amplitude|confidence|disparity|fisheye|thermal|mask|labels?"
    "|segmentation|instances?|saliency|overlay|debug|dbg"
)
_STEREO = _words("left|right")
_COLOR = _words("colou?r|rgb")
_DEPTH = _words("(depth|disparity)(?!_?cam)(image|map)?")
_RANGE = _words("range|distance|tof|z")
_TO_DEPTH = _words("to_depth")
_REGISTERED = re.compile(r"aligned|registered|to_rgb|to_color")


class SeveralCamerasError(InputError):
    """The bag has several cameras, and the options choose none. `topics` lists their images."""

    def __init__(self, topics: list[str]) -> None:
        super().__init__(f"The bag has several cameras. {_choices('--color-topic', topics)}")
        self.topics = topics


class CameraTopics(NamedTuple):
    """The names of one camera's topics in a bag. A topic that is absent or unused is None."""

    color: str
    depth: str | None
    color_info: str | None
    depth_info: str | None


def choose_topics(bag: Bag, options: ReadOptions, use_depth: bool) -> CameraTopics:
    """Choose a camera's topics by the options, or else by their names and first messages."""
    images = _first_messages(bag, lambda topic: topic.type in IMAGE_TYPES)
    infos = _first_infos(bag)
    depths = [name for name, image in images.items() if _is_depth(name, image)]
    colors = [name for name in images if name not in depths]
    color = _given(options.color_topic, images, "--color-topic")
    color = color or _choose_color(_best_forms(bag, colors), images)
    depth = _given(options.depth_topic, images, "--depth-topic") if use_depth else None
    if use_depth and not depth:
        problems = {name: _problem(bag, name, decode_depth) for name in depths if name != color}
        if usable := [name for name, problem in problems.items() if not problem]:
            depth = _choose_depth(_best_forms(bag, usable, decode_depth), color, images)
        else:
            _refuse_unused_depth(bag, color, colors, problems)
    color_info = _given(options.info_topic, infos, "--info-topic") or _info_of(color, images, infos)
    return CameraTopics(color, depth, color_info, depth and _info_of(depth, images, infos))


def _first_messages(bag: Bag, is_wanted: Callable[[Topic], bool]) -> dict[str, Any]:
    names = sorted({topic.name for topic in bag.counts if is_wanted(topic)})
    return {name: message for name in names if (message := bag.first(name))}


def _first_infos(bag: Bag) -> dict[str, Any]:
    firsts = _first_messages(bag, lambda t: t.type == INFO_TYPE or realsense.is_info_topic(t.name))
    return {name: info for name in firsts if (info := realsense.as_camera_info(firsts[name]))}


def _is_named_depth(name: str) -> bool:
    """Judge a topic by its last keyword: `depth/color` is colour, and so is `rgb_to_depth`."""
    *others, last = _DEPTH.split(re.sub(r"_to_[a-z]+", "", name))
    return bool(others) and not _COLOR.search(last) and not _AUXILIARY_IMAGE.search(last)


def _is_depth(name: str, image: Any) -> bool:
    encoding = encoding_of(image)
    if stream := realsense.stream_of(name):
        return bool(_DEPTH.search(posixpath.basename(stream)))
    if name.endswith("/compressedDepth"):
        return True
    if _AUXILIARY_IMAGE.search(name.lower().rpartition("depth")[2]):
        return False
    if encoding == "mono16":  # This encoding may be depth or a grey picture.
        return bool(_DEPTH.search(name))
    is_unclear = encoding in ("png", "jpeg", "jpg", "tiff", "")  # These don't name the original.
    return encoding in DEPTH_ENCODINGS or (is_unclear and _is_named_depth(name))


def _problem(bag: Bag, name: str, decode: Callable[[Any], Any]) -> str:
    """Return why a topic cannot be decoded, or an empty text if it can."""
    problem = ""
    for message in itertools.islice(bag.messages(name), TRIED_MESSAGES):
        try:
            decode(message)
        except DamagedFrameError as error:
            problem = problem or str(error)
        except InputError as error:
            return str(error)
        else:
            return ""
    return problem


def _refuse_unused_depth(bag: Bag, color: str, colors: list[str], problems: dict[str, str]) -> None:
    """Refuse to run on colour alone, unasked, if anything in the bag looks like depth."""
    # `record --all` also subscribes to the compressedDepth form of every picture.
    pictures = {_base(name) for name in colors if not _is_named_depth(name)} | {_base(color)}
    found = {
        topic.name: problem
        for topic in sorted(bag.counts)
        if _base(topic.name) not in pictures
        and (problem := problems.get(topic.name) or _unread_depth(bag, topic))
    }
    for name in colors:
        if _base(name) != _base(color) and _may_be_depth(bag, name):
            found[name] = f"If it holds distances along the axis, give --depth-topic {name}."
    if found:
        raise InputError(
            "The bag seems to have depth, but none that can be read. Record the depth image "
            "(16UC1 or 32FC1; raw, compressedDepth or zstd), or use --no-depth to work from "
            "colour alone." + "".join(f"\n  {name}: {problem}" for name, problem in found.items())
        )


def _may_be_depth(bag: Bag, name: str) -> bool:
    """Return whether a topic such as `range` decodes as depth, from a camera and not a lidar."""
    if (
        not _RANGE.search(name)
        or _AUXILIARY_IMAGE.search(name)
        or _problem(bag, name, decode_depth)
    ):
        return False
    image = bag.first(name)
    return getattr(image, "width", 0) <= WIDEST_CAMERA * getattr(image, "height", 0)


def _unread_depth(bag: Bag, topic: Topic) -> str:
    """Describe a topic that looks like depth in an unreadable form; otherwise return ""."""
    if topic.type == CLOUD_TYPE:
        cloud = bag.first(topic.name)
        is_organised = cloud and cloud.height > 1 and cloud.width <= WIDEST_CAMERA * cloud.height
        is_from_camera = cloud and (is_organised or _DEPTH.search(topic.name))
        return "It is a point cloud." if is_from_camera else ""
    is_named_so = _PICTURE_TYPE.search(topic.type) and _is_named_depth(topic.name)
    if not (is_named_so or _DEPTH_TYPE.search(topic.type)):
        return ""
    if not bag.counts[topic]:
        return "It has no messages."
    if topic.type not in IMAGE_TYPES:
        return f"Its type is {topic.type}."
    if image := bag.first(topic.name):
        return f"It is {encoding_of(image)}, and a picture or disparity rather than distances."
    return "Its messages are damaged."


def _given(name: str, known: dict[str, Any], option: str) -> str | None:
    matches = [topic for topic in known if topic.lstrip("/") == name.lstrip("/")]
    if name and not matches:
        raise InputError(f"The bag has no such message on {name}. {_choices(option, list(known))}")
    return matches[0] if matches else None


def _choose_color(names: list[str], images: dict[str, Any]) -> str:
    if not names:
        found = f"only depth, on {', '.join(images)}" if images else "no images that can be read"
        raise InputError(
            f"The bag has {found}. Record a colour or grey image topic too: "
            "raw, compressed or zstd."
        )
    names = _prefer(names, lambda name: not _is_named_depth(name))
    names = _prefer(names, lambda name: not _RANGE.search(name) or bool(_COLOR.search(name)))
    names = _prefer(names, lambda name: not _AUXILIARY_IMAGE.search(name))
    names = _prefer(names, lambda name: not _TO_DEPTH.search(name))  # Those have the depth's holes.
    names = _prefer(names, lambda name: not _STEREO.search(name))
    if (
        len({images[name].header.frame_id for name in names}) == 1
        and len(set(map(_namespace, names))) == 1
    ):
        names = _prefer(names, lambda name: "mono" not in encoding_of(images[name]))
        names = _prefer(names, lambda name: "rect" in name)  # Depth is registered to this form.
    if len(names) > 1:
        raise SeveralCamerasError(names)
    return names[0]


def _choose_depth(names: list[str], color: str, images: dict[str, Any]) -> str:
    names = _prefer(
        names, lambda name: images[name].header.frame_id == images[color].header.frame_id
    )
    shared = {name: len(posixpath.commonpath([f"/{name}", f"/{color}"])) for name in names}
    names = _prefer(names, lambda name: shared[name] == max(shared.values()))
    names = _prefer(names, lambda name: bool(_REGISTERED.search(name)))
    if len(names) > 1:
        raise InputError(
            f"The bag has several depth images for {color}. {_choices('--depth-topic', names)}"
        )
    return names[0]


def _info_of(image: str, images: dict[str, Any], infos: dict[str, Any]) -> str | None:
    usual = [
        *realsense.info_topics(image),
        f"{_base(image)}/camera_info",
        posixpath.join(_namespace(image), "camera_info"),
    ]
    frame_id = images[image].header.frame_id
    same_frame = [
        name for name, info in infos.items() if frame_id and info.header.frame_id == frame_id
    ]
    return next(
        (name for name in usual if name in infos), same_frame[0] if len(same_frame) == 1 else None
    )


def _base(name: str) -> str:
    """Return an image topic's name without its transport suffix."""
    return _TRANSPORT.sub("", name)


def _namespace(name: str) -> str:
    return posixpath.dirname(_base(name))


def _best_forms(
    bag: Bag, names: list[str], decode: Callable[[Any], Any] = decode_color
) -> list[str]:
    """Return the best readable topic for each image, however many transports publish it."""
    bases = set(map(_base, names))
    compressed = {topic.name for topic in bag.counts if topic.type == IMAGE_TYPES[1]}
    forms: dict[str, list[tuple[int, str]]] = {}
    for name in names:
        parent = posixpath.dirname(name)  # Any plug-in publishes right below the image's topic.
        base = parent if name in compressed and parent in bases else _base(name)
        transport = name.removeprefix(base).lstrip("/")
        forms.setdefault(base, []).append(([*_READ_TRANSPORTS, transport].index(transport), name))
    ranked = [[name for _, name in sorted(copies)] for copies in forms.values()]
    return [
        next((name for name in copies[:-1] if not _problem(bag, name, decode)), copies[-1])
        for copies in ranked
    ]


def _prefer(names: list[str], is_better: Callable[[str], bool]) -> list[str]:
    return list(filter(is_better, names)) or names


def _choices(option: str, names: list[str]) -> str:
    if not names:
        return f"Leave out {option}."
    return "Choose one:" + "".join(f"\n  {option} {name}" for name in names)
