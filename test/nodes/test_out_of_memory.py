"""A node outlives a frame that does not fit into its memory."""

import resource
from pathlib import Path

import cv2
import numpy as np
from nodes.rig import Driver, RemoteDiscovery, objects_of
from sensor_msgs.msg import CompressedImage

from sal_ros.errors import OUT_OF_MEMORY


def test_an_8k_frame_is_refused_and_the_next_small_one_works(graph, shots):
    process = graph.start("discovery_node", color__transport="compressed", use_depth=False)
    node = RemoteDiscovery(graph, "/discovery", process)
    topics = {"color": "color/image_raw/compressed"}
    driver = Driver(graph, shots, topics=topics, color=CompressedImage)

    def sending(image):
        data = cv2.imencode(".jpg", image)[1].tobytes()
        return lambda messages, _: messages.update(
            color=CompressedImage(header=messages["color"].header, format="jpeg", data=data)
        )

    small, huge = sending(shots[0].frame.color), sending(np.zeros((8192, 8192, 3), np.uint8))
    for _ in range(5):
        driver.next_on(node.proposals, small)
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[0])
    # The huge frame needs 192 MiB at once, so it fails without starving any other thread.
    limit = pages * resource.getpagesize() + 180 * 2**20
    usual = resource.prlimit(process.pid, resource.RLIMIT_AS)
    resource.prlimit(process.pid, resource.RLIMIT_AS, (limit, usual[1]))

    driver.film_until(lambda: node.says(OUT_OF_MEMORY) or process.status is not None, huge)
    assert process.status is None
    # The limit stays until then, or a huge frame that still waits would be processed after all.
    assert objects_of(driver.next_on(node.proposals, small))
    resource.prlimit(process.pid, resource.RLIMIT_AS, usual)
