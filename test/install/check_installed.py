"""What `colcon test` runs: the installed package, as a user without a kernel cache meets it.

It needs only pytest, ROS and the sourced workspace. test_build.py runs it in `make test`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import rclpy
from ament_index_python import get_package_prefix
from sal_ros.msg import CandidateArray, SalientRegionArray

PROGRAMS = Path(get_package_prefix("sal_ros"), "lib/sal_ros")
PYTHON = [sys.executable, "-s"] if sys.flags.no_user_site else [sys.executable]
PATIENCE = 300  # seconds
OBJECTS = 6  # on the simulator's table
RECORD = """
from pathlib import Path
from sal_ros.simulation.export import write_frame_set
from sal_ros.simulation.shots import film, orbit, table_top
write_frame_set(film(table_top(), orbit(16, sweep=0.8)), Path("recording"))
"""


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    """A new user's, with a ROS domain of its own on this machine only."""
    folder = tmp_path_factory.mktemp("home")
    domains = [each for each in range(1, 101) if str(each) != os.environ.get("ROS_DOMAIN_ID")]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("ROS_LOG_DIR", str(folder))
        patch.setenv("ROS_DOMAIN_ID", str(domains[os.getpid() % len(domains)]))
        patch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        if os.environ.get("ROS_DISTRO") == "humble":
            patch.setenv("ROS_LOCALHOST_ONLY", "1")
        if os.environ.get("SAL_ROS_COMPILE_KERNELS") != "OFF":
            patch.setenv("NUMBA_CACHE_DIR", str(folder / "cache"))
        run(*PYTHON, "-c", RECORD)
        yield folder


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def compiled(home):
    return [file.name for file in home.glob("cache/**/*.nbi")]


def hear(executable, message_class, topic, is_enough):
    """Plays the recording to a node until one of its messages will do."""
    commands = [[executable], ["player_node", "-p", "input:=recording", "-p", "loop:=true"]]
    processes = [
        subprocess.Popen([PROGRAMS / name, "--ros-args", *arguments])
        for name, *arguments in commands
    ]
    rclpy.init(args=[])
    try:
        listener, messages = rclpy.create_node("listener"), []
        listener.create_subscription(message_class, topic, messages.append, 10)
        deadline = time.monotonic() + PATIENCE
        while not any(map(is_enough, messages)):
            assert time.monotonic() < deadline and all(each.poll() is None for each in processes)
            rclpy.spin_once(listener, timeout_sec=0.1)
    finally:
        rclpy.shutdown()
        for process in processes:
            process.send_signal(signal.SIGINT)
        statuses = [process.wait(PATIENCE) for process in processes]
    assert statuses == [0, 0]


def test_the_discovery_node_finds_the_objects_without_compiling(home):
    def has_all(message):
        return sum(candidate.box.valid for candidate in message.candidates) >= OBJECTS

    hear("discovery_node", CandidateArray, "/discovery/candidates", has_all)
    assert not compiled(home)


def test_the_saliency_node_finds_regions_without_compiling(home):
    hear("saliency_node", SalientRegionArray, "/saliency/regions", lambda found: found.regions)
    assert not compiled(home)


def test_the_command_writes_a_bag_and_finds_the_objects_in_it(home):
    assert "convert" in run(PROGRAMS / "sal-ros", "--help")
    run(PROGRAMS / "sal-ros", "convert", "recording", "bag")
    run(PROGRAMS / "sal-ros", "run", "bag", "--out", "result")
    assert len(json.loads((home / "result/candidates.json").read_text())["candidates"]) == OBJECTS
    assert (home / "result/report.html").exists()
    assert not compiled(home)


def test_a_program_that_imports_only_the_messages_keeps_its_path():
    run(
        *PYTHON,
        "-c",
        "import sys; path = sys.path[:]; from sal_ros import msg, srv; "
        "msg.Candidate.__import_type_support__(); assert sys.path == path",
    )
