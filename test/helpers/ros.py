"""Real nodes as processes, and a node in the test's own process that talks to them over DDS."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import yaml

PATIENCE = 180  # seconds; the first node may have to compile


def install_prefix():
    prefixes = map(Path, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return next(
        (prefix for prefix in prefixes if (prefix / "lib/sal_ros/discovery_node").exists()), None
    )


class Process:
    def __init__(self, executable, arguments, log):
        self._log = log
        with log.open("w") as output:
            command = [install_prefix() / "lib/sal_ros" / executable, "--ros-args", *arguments]
            self.popen = subprocess.Popen(command, stdout=output, stderr=output, cwd=log.parent)

    @property
    def output(self):
        return self._log.read_text()

    def interrupt(self, timeout=20):
        self.popen.send_signal(signal.SIGINT)
        return self.popen.wait(timeout)


class Graph:
    def __init__(self, folder):
        import rclpy

        self._rclpy, self._folder, self.processes = rclpy, folder, []
        rclpy.init()
        self.node = rclpy.create_node("test")

    def close(self):
        for process in self.processes:
            process.popen.terminate()
        for process in self.processes:
            try:
                process.popen.wait(10)
            except subprocess.TimeoutExpired:
                process.popen.kill()
        self.node.destroy_node()
        self._rclpy.shutdown()

    def start(self, executable, *arguments, **parameters):
        for name, value in parameters.items():
            arguments += (
                "-p",
                f"{name}:={yaml.safe_dump(value, default_style=_quotes(value)).splitlines()[0]}",
            )
        self.processes.append(
            Process(executable, arguments, self._folder / f"{len(self.processes)}.log")
        )
        return self.processes[-1]

    def launch(self, file, **given):
        """Starts a launch file's nodes as `ros2 launch` would, which the ROS wheels lack."""
        share = install_prefix() / "share/sal_ros"
        root, values = ElementTree.parse(share / "launch" / file).getroot(), {}

        def resolved(text):
            text = text.replace("$(find-pkg-share sal_ros)", str(share))
            return re.sub(r"\$\(var (\w+)\)", lambda found: values[found[1]], text)

        for argument in root.iter("arg"):
            name = argument.get("name")
            values[name] = (
                str(given.pop(name)) if name in given else resolved(argument.attrib["default"])
            )
        assert not given, f"{file} has no such arguments"
        started = {}
        for node in root.iter("node"):
            arguments = ["-r", f"__node:={node.get('name')}"]
            for entry in node:
                fields = {name: resolved(text) for name, text in entry.attrib.items()}
                if entry.tag == "remap":
                    arguments += ["-r", f"{fields['from']}:={fields['to']}"]
                elif "from" in fields:
                    arguments += ["--params-file", fields["from"]]
                else:
                    quote = "'" if fields.get("type") == "str" else ""
                    arguments += ["-p", f"{fields['name']}:={quote}{fields['value']}{quote}"]
            started[node.get("name")] = self.start(node.get("exec"), *arguments)
        return started

    def collect(self, message_class, topic, qos=500):
        received = []
        self.node.create_subscription(message_class, topic, received.append, qos)
        return received

    def wait_until(self, condition, timeout=PATIENCE):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, "\n".join(
                process.output for process in self.processes
            )
            self._rclpy.spin_once(self.node, timeout_sec=0.02)


def _quotes(value):
    return "'" if isinstance(value, str) else None
