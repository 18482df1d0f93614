"""Runs a launch file: under `ros2 launch` where that is installed, and else as it would."""

import importlib.util
import os
import re
import signal
import sys
from pathlib import Path
from xml.etree import ElementTree

from sal_ros.errors import InputError

HAS_ROS2_LAUNCH = importlib.util.find_spec("ros2launch") is not None  # The ROS wheels lack it.
ROS2 = [sys.executable, "-c", "import sys; from ros2cli.cli import main; sys.exit(main())"]


def plan_of(file, **given):
    """What `start_nodes.py` gets from an XML file: the defaults that come before its include."""
    from ament_index_python import get_package_share_directory

    from sal_ros.nodes.launching.plan import plan_launch

    (group,) = ElementTree.parse(
        Path(get_package_share_directory("sal_ros"), "launch", file)
    ).getroot()
    assert given.keys() <= {each.get("name") for each in group.iter("arg")}
    values = {name: str(value) for name, value in given.items()}
    for entry in group:
        if entry.tag == "include":
            break
        values.setdefault(entry.get("name"), entry.get("default", entry.get("value")))
    return plan_launch(values["sal_ros_launch"], values)


class EmulatedLaunch:
    """It follows `start_nodes.py`, but only acts on a failure when its `status` is read."""

    def __init__(self, graph, file, **given):
        self._nodes, self._refusal, self._is_shut_down = {}, "", False
        try:
            self._plan = plan_of(file, **given)
        except InputError as error:
            self._refusal = str(error)
            return
        for node in self._plan.nodes:
            self._nodes[node.name] = graph.start(
                node.executable,
                *("-r", f"__node:={node.name}", "-r", f"__ns:={node.namespace}"),
                *("--params-file", node.write_parameters(graph.folder)),
            )

    def node(self, name):
        return self._nodes[name]

    @property
    def output(self):
        return self._refusal + "".join(node.output for node in self._nodes.values())

    @property
    def status(self):
        statuses = [node.status for node in self._nodes.values()]
        if any(statuses) and self._plan.fails_together:
            self.press_ctrl_c()
        excused = (0, -signal.SIGINT) if self._is_shut_down else (0,)
        has_failed = bool(self._refusal) or any(each not in excused for each in statuses)
        return None if None in statuses else int(has_failed)

    def press_ctrl_c(self):
        if not self._is_shut_down:
            self._is_shut_down = True
            for node in self._nodes.values():
                node.send_signal(signal.SIGINT)


class RealLaunch:
    """`file` is one of ours by its name, or any by its path."""

    def __init__(self, graph, file, **given):
        target = [file] if isinstance(file, Path) else ["sal_ros", file]
        arguments = [
            f"{name}:={value if value != '' else chr(34) * 2}" for name, value in given.items()
        ]
        self._graph = graph
        self._process = graph.run(*ROS2, "launch", "--noninteractive", *target, *arguments)

    def node(self, name):
        """The player, the recogniser, or else the camera's node."""
        label = (
            f"{name}_node" if name in ("player", "recogniser") else "(?:discovery|saliency)_node"
        )
        started = rf"\[({label}-\d+)\]: process started with pid \[(\d+)\]"
        self._graph.wait_until(lambda: re.search(started, self.output))
        return _LaunchedNode(self._graph, self._process, *re.search(started, self.output).groups())

    @property
    def output(self):
        return self._process.output

    @property
    def status(self):
        return self._process.status

    def press_ctrl_c(self):
        self._process.send_signal(signal.SIGINT)


class _LaunchedNode:
    """A `Process`, as far as the launch's log shows it."""

    def __init__(self, graph, launch, label, pid):
        self._graph, self._launch, self._label, self.pid = graph, launch, label, int(pid)

    @property
    def output(self):
        return "\n".join(line for line in self._launch.output.splitlines() if self._label in line)

    @property
    def status(self):
        end = re.search(r"process has (?:finished cleanly|died .*?exit code (-?\d+))", self.output)
        return end and int(end[1] or 0)

    def send_signal(self, number):
        if self.status is None:
            os.kill(self.pid, number)

    def interrupt(self):
        self.send_signal(signal.SIGINT)
        return self._graph.wait_for_exit(self)[0]


Launch = RealLaunch if HAS_ROS2_LAUNCH else EmulatedLaunch
