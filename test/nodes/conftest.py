import importlib.util
import os

import pytest

from helpers import unavailable
from helpers.ros import Graph, install_prefix


@pytest.fixture
def graph(tmp_path, monkeypatch):
    if not importlib.util.find_spec("rclpy") or not install_prefix():
        unavailable("ROS 2 or the colcon build of sal_ros is not sourced; run 'make test'")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":
        monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    graph = Graph(tmp_path)
    yield graph
    graph.close()
    for process in graph.processes:
        assert "Traceback" not in process.output, process.output
