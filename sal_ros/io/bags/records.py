"""The topics and records of a bag, independent of its container format."""

from typing import NamedTuple

LARGEST_RECORD = 2**30  # bytes of one message or chunk


class Topic(NamedTuple):
    """A topic's name and message type, as a bag declares them."""

    name: str
    type: str  # as in sensor_msgs/msg/Image
    definition: str = ""  # the message definition in ROS 1, where it differs between recorders


class Record(NamedTuple):
    """One serialised message, with its topic and the time at which the recorder received it."""

    topic: Topic
    received_ns: int
    data: bytes
