"""Finds a camera's topics in a bag, or lists the choices."""

import posixpath
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sal_ros.errors import InputError
from sal_ros.io.bags.container import Bag
from sal_ros.io.decoding import encoding_of
from sal_ros.io.source import ReadOptions

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
_TRANSPORT = re.compile(r"/compressed(Depth)?$")
_BY_PRODUCT = re.compile(r"(?<![a-z])(ir|infra|infrared|confidence|disparity|fisheye)(?![a-z])")
_STEREO = re.compile(r"(?<![a-z])(left|right)(?![a-z])")
_REGISTERED = re.compile(r"aligned|registered|to_rgb|to_color")


class CameraTopics(NamedTuple):
    color: str
    depth: str | None
    color_info: str | None
    depth_info: str | None


def choose_topics(bag: Bag, options: ReadOptions, use_depth: bool) -> CameraTopics:
    images, infos = _first_messages(bag, IMAGE_TYPES), _first_messages(bag, (INFO_TYPE,))
    depths = [name for name, image in images.items() if _is_depth(name, image)]
    colors = [name for name in images if name not in depths]
    color = _given(options.color_topic, images, "--color-topic") or _choose_color(colors, images)
    depth = _given(options.depth_topic, images, "--depth-topic") if use_depth else None
    if use_depth and not depth and depths:
        depth = _choose_depth(depths, color, images)
    color_info = _given(options.info_topic, infos, "--info-topic") or _info_of(color, images, infos)
    return CameraTopics(color, depth, color_info, depth and _info_of(depth, images, infos))


def _first_messages(bag: Bag, types: tuple[str, ...]) -> dict[str, Any]:
    names = sorted({topic.name for topic in bag.counts if topic.type in types})
    return {name: message for name in names if (message := bag.first(name))}


def _is_depth(name: str, image: Any) -> bool:
    encoding, words = encoding_of(image), name.lower()
    if words.endswith("compresseddepth"):
        return True
    if _BY_PRODUCT.search(words.rpartition("depth")[2]):
        return False
    # These may be pictures too: a bare "png" or "jpeg" does not say what was compressed.
    is_unclear = encoding in ("mono16", "png", "jpeg", "jpg", "")
    is_named_so = re.search(r"(?<![a-z])depth(?![a-z]|_?cam)", words)
    return encoding in ("16uc1", "32fc1") or bool(is_unclear and is_named_so)


def _given(name: str, known: dict[str, Any], option: str) -> str | None:
    matches = [topic for topic in known if topic.lstrip("/") == name.lstrip("/")]
    if name and not matches:
        raise InputError(f"The bag has no such message on {name}. {_choices(option, list(known))}")
    return matches[0] if matches else None


def _choose_color(names: list[str], images: dict[str, Any]) -> str:
    if not names:
        found = f"only depth, on {', '.join(images)}" if images else "no images at all"
        raise InputError(f"The bag has {found}. Record a colour or grey image topic too.")
    names = _without_compressed_copies(names)
    names = _prefer(names, lambda name: not _BY_PRODUCT.search(name.lower()))
    names = _prefer(names, lambda name: not _STEREO.search(name.lower()))
    if (
        len({images[name].header.frame_id for name in names}) == 1
        and len(set(map(_namespace, names))) == 1
    ):
        names = _prefer(names, lambda name: "mono" not in encoding_of(images[name]))
        names = _prefer(names, lambda name: "rect" in name)  # Depth is registered to this form.
    if len(names) > 1:
        raise InputError(f"The bag has several cameras. {_choices('--color-topic', names)}")
    return names[0]


def _choose_depth(names: list[str], color: str, images: dict[str, Any]) -> str:
    names = _without_compressed_copies(names)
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
    base, namespace = _TRANSPORT.sub("", image), _namespace(image)
    usual = [
        f"{base}/camera_info",
        posixpath.join(namespace, "camera_info"),
        f"{posixpath.dirname(namespace)}/info/camera_info",
    ]
    frame_id = images[image].header.frame_id
    same_frame = [
        name for name, info in infos.items() if frame_id and info.header.frame_id == frame_id
    ]
    return next(
        (name for name in usual if name in infos), same_frame[0] if len(same_frame) == 1 else None
    )


def _namespace(name: str) -> str:
    return posixpath.dirname(_TRANSPORT.sub("", name))


def _without_compressed_copies(names: list[str]) -> list[str]:
    """Of one image's forms keep the raw one, else compressedDepth, else compressed."""
    forms: dict[str, list[str]] = {}
    for name in names:
        forms.setdefault(_TRANSPORT.sub("", name), []).append(name)
    return [base if base in copies else max(copies, key=len) for base, copies in forms.items()]


def _prefer(names: list[str], is_better: Callable[[str], bool]) -> list[str]:
    return list(filter(is_better, names)) or names


def _choices(option: str, names: list[str]) -> str:
    if not names:
        return f"Leave out {option}."
    return "Choose one:" + "".join(f"\n  {option} {name}" for name in names)
