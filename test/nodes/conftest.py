import importlib.util

import pytest

from helpers import unavailable
from helpers.ros import Graph, install_prefix


class NeedsRos(pytest.Module):
    def collect(self):
        unavailable("ROS 2 or the colcon build of sal_ros is not sourced; run 'make test'")


def pytest_pycollect_makemodule(module_path, parent):
    if not importlib.util.find_spec("rclpy") or not install_prefix():
        return NeedsRos.from_parent(parent, path=module_path)
    return None


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path) as graph:
        yield graph


@pytest.fixture(scope="module")
def shared_graph(tmp_path_factory):
    """For cases that share a node, since one takes seconds to start."""
    with Graph(tmp_path_factory.mktemp("graph")) as graph:
        yield graph
