"""Real nodes as processes, and a node in the test's own process that talks to them over DDS."""

import contextlib
import fcntl
import importlib.metadata
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

from helpers.launching import Launch

PATIENCE = 300  # seconds; the first node may have to compile, on a busy machine
GREETING_PERIOD = 0.5  # seconds
KILTED_RCLPY = 9  # its major version
DOMAINS = range(1, 101)  # Higher ones have ports that the system hands out too.


def install_prefix():
    prefixes = map(Path, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return next(
        (prefix for prefix in prefixes if (prefix / "lib/sal_ros/discovery_node").exists()), None
    )


def _claim_domain():
    """One that no other test run has, for as long as the returned file stays open."""
    for offset in DOMAINS:
        domain = DOMAINS[(os.getpid() + offset) % len(DOMAINS)]
        claim = Path(tempfile.gettempdir(), f"sal_ros_{os.getuid()}_domain_{domain}").open("w")  # noqa: SIM115
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return domain, claim
        except BlockingIOError:
            claim.close()
    raise RuntimeError("All ROS domains are taken by other test runs.")


def _profile_variable():
    is_renamed = int(importlib.metadata.version("rclpy").split(".")[0]) >= KILTED_RCLPY
    return f"{'FASTDDS' if is_renamed else 'FASTRTPS'}_DEFAULT_PROFILES_FILE"


def _local_profile(folder):
    """Our Fast DDS profile, with its UDP held to this machine, and without type lookup.

    Fast DDS 3.2 frees its type lookup's reader before it stops the thread that uses it. A process
    that ends just as it discovers another then crashes now and then. ROS needs no such lookup.
    """
    profile = (install_prefix() / "share/sal_ros/config/fastdds_large_images.xml").read_text()
    udp, local = "<type>UDPv4</type>", "<address>127.0.0.1</address>"
    assert profile.count(udp) == 1
    setting = "<name>fastdds.type_propagation</name><value>disabled</value>"
    policy = f"<properties><property>{setting}</property></properties>"
    profile = profile.replace("</rtps>", f"<propertiesPolicy>{policy}</propertiesPolicy></rtps>")
    path = folder / "profile.xml"
    path.write_text(profile.replace(udp, f"{udp}<interfaceWhiteList>{local}</interfaceWhiteList>"))
    return path


class Process:
    def __init__(self, command, log, environment):
        self._log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(
                command,
                stdout=output,
                stderr=output,
                cwd=log.parent,
                env=environment,
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def pid(self):
        return self.popen.pid

    @property
    def status(self):
        return self.popen.poll()

    def send_signal(self, number):
        self.popen.send_signal(number)

    def interrupt(self, timeout=PATIENCE):
        self.send_signal(signal.SIGINT)
        return self.popen.wait(timeout)


class Graph:
    """A ROS domain of its own, on this machine only.

    It uses our Fast DDS profile: without, a busy machine delays small messages by seconds.
    """

    def __init__(self, folder):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self.folder, self.processes = folder, []
        self._clients = {}
        domain, self._claim = _claim_domain()
        # A shell's background job ignores SIGINT, and so would every process that it starts.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        if os.environ.get("ROS_DISTRO") == "humble":
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        os.environ["ROS_DOMAIN_ID"] = str(domain)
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
            process.send_signal(signal.SIGINT)  # After SIGTERM, `ros2 launch` leaves its nodes.
        for process in self.processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.popen.wait(60)
            process.popen.kill()
        self.executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
        self._claim.close()
        for process in self.processes:
            if process.status != -signal.SIGINT:  # That one was still starting Python.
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
        return Launch(self, file, **given)

    def collect(self, message_class, topic, qos=500):
        received = []
        self.node.create_subscription(message_class, topic, received.append, qos)
        return received

    def call(self, service_class, name, /, **fields):
        answer = self.request(service_class, name, **fields)
        self.wait_until(answer.done)
        return answer.result()

    def request(self, service_class, name, /, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_class, name)
            self.await_discovery_by(name.rpartition("/")[0])
        self.wait_until(self._clients[name].service_is_ready)
        return self._clients[name].call_async(service_class.Request(**fields))

    def forget_clients(self):
        """For a node that takes a killed one's name: DDS still knows that one's services."""
        while self._clients:
            self.node.destroy_client(self._clients.popitem()[1])

    def await_discovery_by(self, node):
        """Return when that node knows all our clients and subscriptions so far.

        Until then DDS drops what it sends them. They are announced in order, so an answer to the
        newest proves it for all.
        """
        from lifecycle_msgs.srv import GetState

        client = self.node.create_client(GetState, f"{node}/get_state")
        self.wait_until(client.service_is_ready)
        answers = []
        ask = every(GREETING_PERIOD, lambda: answers.append(client.call_async(GetState.Request())))
        self.wait_until(lambda: any(answer.done() for answer in answers) or ask())
        self.node.destroy_client(client)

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


def every(seconds, action):
    """A condition that never holds, and does `action` when it is due."""
    due = 0

    def act():
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + seconds
            action()
        return False

    return act
