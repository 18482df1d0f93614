"""Frames never wait for the disk or for a service, and a node tidies up after itself."""

import json
import os
import re
from pathlib import Path

from nodes.rig import Driver, RemoteDiscovery
from std_srvs.srv import Trigger


def test_frames_go_on_while_a_save_hangs_on_the_disk(graph, shots, tmp_path):
    process = graph.start("discovery_node", output_dir=str(tmp_path))
    node, driver = RemoteDiscovery(graph, "/discovery", process), Driver(graph, shots)
    node.find_all(driver)
    graph.wait_until(lambda: node.call(Trigger, "save").success)

    # Each write begins with a line in this record, and a pipe without a reader never opens.
    (record,) = (tmp_path / "run_0001/.sal_ros").glob("*.jsonl")
    os.link(record, tmp_path / "record")
    os.mkfifo(tmp_path / "pipe")
    os.link(tmp_path / "pipe", tmp_path / "stall")
    (tmp_path / "stall").replace(record)
    client = graph.node.create_client(Trigger, "/discovery/save")
    graph.wait_until(client.service_is_ready)
    answer = client.call_async(Trigger.Request())
    driver.film_until(lambda: node.says("Saving does not keep up"))
    assert driver.next_on(node.proposals).proposals and not answer.done()

    (tmp_path / "record").replace(record)
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    graph.wait_until(answer.done)
    assert answer.result().success and process.interrupt() == 0
    os.close(reader)
    run = json.loads((tmp_path / "run_0001/run.json").read_text())
    assert run["finished"] and run["frames_not_saved"] > 0


def test_a_node_that_ends_leaves_no_shared_memory_behind(graph):
    process = graph.start("discovery_node")
    node = RemoteDiscovery(graph, "/discovery", process)
    graph.wait_until(lambda: node.status.message)
    # Fast DDS holds a lock file open for each segment that it owns.
    held = [os.path.realpath(link) for link in Path(f"/proc/{process.popen.pid}/fd").iterdir()]
    own = [Path(path) for path in held if re.fullmatch(r"/dev/shm/fast\w+_[0-9a-f]+_el", path)]
    assert own and process.interrupt() == 0
    assert not any(path.exists() for path in own)
