"""Works out which topics a camera's messages come from."""

from typing import Any, NamedTuple

from sensor_msgs.msg import CompressedImage, Image

from sal_ros.errors import InputError
from sal_ros.io.node_parameters import ColorTopics, DepthTopics

TRANSPORTS = ("compressed", "compressedDepth")


class Stream(NamedTuple):
    """An image topic with its message class and its CameraInfo topic."""

    image: str
    image_class: Any
    info: str


def find_stream(node: Any, kind: str, topics: ColorTopics | DepthTopics) -> Stream:
    """Resolve the topics of a colour or depth stream.

    `kind` is "color" or "depth", prefixed with the camera's name if it has one. A remapping of the
    default topic name wins over the parameters.
    """
    image = remapped(node, f"{kind}/image_raw") or _resolved(node, topics.topic)
    base, _, transport = image.rpartition("/")
    if transport not in TRANSPORTS:
        base, transport = image, topics.transport
    beside = f"{base.rpartition('/')[0]}/camera_info"
    info = remapped(node, f"{kind}/camera_info") or _resolved(node, topics.info_topic or beside)
    if transport == "raw":
        return Stream(base, Image, info)
    return Stream(f"{base}/{transport}", CompressedImage, info)


def remapped(node: Any, name: str) -> str | None:
    """Return the topic that `name` is remapped to, or None if it is not remapped."""
    topic: str = node.resolve_topic_name(name)
    return None if topic == node.resolve_topic_name(name, only_expand=True) else topic


def _resolved(node: Any, name: str) -> str:
    try:
        return str(node.resolve_topic_name(name))
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"{name!r} is no topic name. Use letters, digits, underscores and single slashes."
        ) from error
