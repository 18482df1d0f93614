"""What a bag holds, whatever its container."""

from typing import NamedTuple

LARGEST_RECORD = 2**30  # bytes of one message or chunk


class Topic(NamedTuple):
    name: str
    type: str  # as in sensor_msgs/msg/Image
    definition: str = ""  # ROS 1 only: its layouts differ between recorders


class Record(NamedTuple):
    topic: Topic
    received_ns: int
    data: bytes
