"""What the RealSense Viewer's recordings keep outside ROS's usual topics."""

import numpy as np

from sal_ros.io.bags.container import Bag
from sal_ros.io.tf import PoseBuffer

_IMAGE_SUFFIX = "/image/data"


def recorded_extrinsics(bag: Bag, color_topic: str, depth_topic: str) -> np.ndarray | None:
    """The 4x4 motion from the depth camera's frame to the colour camera's."""
    poses = PoseBuffer()
    for topic in (color_topic, depth_topic):
        stream = topic.removesuffix(_IMAGE_SUFFIX)
        if stream == topic or not (from_reference := bag.first(f"{stream}/tf/0")):
            return None
        poses.add(topic, f"{topic}/reference", from_reference, None)
    color, depth = (poses.lookup(t, f"{t}/reference", 0) for t in (color_topic, depth_topic))
    return None if color is None or depth is None else color @ np.linalg.inv(depth)


def recorded_depth_scale(bag: Bag, depth_topic: str) -> float:
    """Metres a unit, which are not millimetres on the D405 and L515; 0 if not recorded."""
    sensor = depth_topic.removesuffix(_IMAGE_SUFFIX).rpartition("/")[0]
    for option in ("Depth Units", "Depth_Units"):
        if message := bag.first(f"{sensor}/option/{option}/value"):
            return float(f"{message.data:.6g}")
    return 0.0
