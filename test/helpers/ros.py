"""Real nodes as processes, and a node in the test's own process that talks to them over DDS."""

import importlib.metadata
import itertools
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import yaml

PATIENCE = 180  # seconds; the first node may have to compile
KILTED_RCLPY = 9  # its major version
_domains = itertools.count(os.getpid())


def install_prefix():
    prefixes = map(Path, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return next(
        (prefix for prefix in prefixes if (prefix / "lib/sal_ros/discovery_node").exists()), None
    )


def _profile_variable():
    is_renamed = int(importlib.metadata.version("rclpy").split(".")[0]) >= KILTED_RCLPY
    return f"{'FASTDDS' if is_renamed else 'FASTRTPS'}_DEFAULT_PROFILES_FILE"


def _local_profile(folder):
    """Our Fast DDS profile, with its UDP held to this machine."""
    profile = (install_prefix() / "share/sal_ros/config/fastdds_large_images.xml").read_text()
    udp, local = "<type>UDPv4</type>", "<address>127.0.0.1</address>"
    assert profile.count(udp) == 1
    path = folder / "profile.xml"
    path.write_text(profile.replace(udp, f"{udp}<interfaceWhiteList>{local}</interfaceWhiteList>"))
    return path


class Process:
    def __init__(self, command, log, environment):
        self._log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(
                command, stdout=output, stderr=output, cwd=log.parent, env=environment
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def status(self):
        return self.popen.poll()

    def interrupt(self, timeout=30):
        self.popen.send_signal(signal.SIGINT)
        return self.popen.wait(timeout)


class Graph:
    """A ROS domain of its own, on this machine only.

    It uses our Fast DDS profile: without, a busy machine delays small messages by seconds.
    """

    def __init__(self, folder):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self.folder, self.processes = folder, []
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        if os.environ.get("ROS_DISTRO") == "humble":
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        os.environ["ROS_DOMAIN_ID"] = str(1 + next(_domains) % 100)
        os.environ["ROS_LOG_DIR"] = str(folder)
        os.environ[_profile_variable()] = str(_local_profile(folder))
        self.environment = dict(os.environ)
        self._context = rclpy.Context()
        self._context.init(args=[])
        self.node = rclpy.create_node("test", context=self._context)
        self.executor = SingleThreadedExecutor(context=self._context)
        self.executor.add_node(self.node)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.popen.terminate()
        for process in self.processes:
            try:
                process.popen.wait(20)
            except subprocess.TimeoutExpired:
                process.popen.kill()
        self.executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
        for process in self.processes:
            assert "Traceback" not in process.output, process.output

    def use_default_transport(self):
        """For the processes that are started from now on."""
        del self.environment[_profile_variable()]

    def run(self, *command, **environment):
        log = self.folder / f"{len(self.processes)}.log"
        self.processes.append(Process(command, log, self.environment | environment))
        return self.processes[-1]

    def start(self, executable, *arguments, **parameters):
        """In a parameter's name, `__` stands for a dot."""
        for name, value in parameters.items():
            text = yaml.safe_dump(value, default_style=_quotes(value), width=10_000).splitlines()[0]
            arguments += ("-p", f"{name.replace('__', '.')}:={text}")
        return self.run(install_prefix() / "lib/sal_ros" / executable, "--ros-args", *arguments)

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
            attributes = {name: resolved(text) for name, text in node.attrib.items()}
            if attributes.get("if") == "false":
                continue
            name, namespace = attributes["name"], attributes["namespace"].strip("/")
            arguments = ["-r", f"__node:={name}", "-r", f"__ns:=/{namespace}"]
            for entry in node:
                fields = {name: resolved(text) for name, text in entry.attrib.items()}
                if entry.tag == "remap":
                    arguments += ["-r", f"{fields['from']}:={fields['to']}"]
                elif "from" in fields:
                    arguments += ["--params-file", fields["from"]]
                else:
                    quote = "'" if fields.get("type") == "str" else ""
                    arguments += ["-p", f"{fields['name']}:={quote}{fields['value']}{quote}"]
            started[name] = self.start(attributes["exec"], *arguments)
        return started

    def collect(self, message_class, topic, qos=500):
        received = []
        self.node.create_subscription(message_class, topic, received.append, qos)
        return received

    def call(self, service_class, name, /, **fields):
        client = self.node.create_client(service_class, name)
        self.wait_until(client.service_is_ready)
        answer = client.call_async(service_class.Request(**fields))
        self.wait_until(answer.done)
        self.node.destroy_client(client)
        return answer.result()

    def wait_until(self, condition, timeout=PATIENCE):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, "\n".join(
                process.output[-3000:] for process in self.processes
            )
            self.executor.spin_once(timeout_sec=0.02)

    def wait_for_exit(self, *processes, timeout=PATIENCE):
        self.wait_until(lambda: all(process.status is not None for process in processes), timeout)
        return [process.status for process in processes]


def _quotes(value):
    return "'" if isinstance(value, str) else None
