"""The recipe of docs/install.md, on a Python with the gaps and old versions of Ubuntu 24.04's."""

import importlib.metadata
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers import unavailable

ROOT = Path(__file__).parents[2]
SOURCES = "CMakeLists.txt package.xml cmake config launch msg requirements sal_ros scripts srv"
ABSENT = re.compile(
    r"__editable__|\w*coverage|llvmlite|numba|onnxruntime|pydantic|rosbags|sal_ros|typer"
)
TOO_OLD = ["coverage==7.4.4", "typer==0.9.0"]
WORKSPACE_VARIABLES = ["CMAKE_PREFIX_PATH", "COLCON_PREFIX_PATH", "PYTHONPATH", "VIRTUAL_ENV"]
COLCON = "python3 -m colcon"
VERSIONS = """
import importlib.metadata as m, json
found = reversed(list(m.distributions()))
print(json.dumps({each.name.lower().replace("-", "_"): each.version for each in found}))
"""


class Robot:
    def __init__(self, folder):
        self.workspace, self.prefix = folder / "ws", folder / "usr"
        self.packages = Path(sysconfig.get_path("purelib", vars={"base": self.prefix}))
        self.environment = {
            **{name: text for name, text in os.environ.items() if name not in WORKSPACE_VARIABLES},
            "AMENT_PREFIX_PATH": sys.prefix,
            "LD_LIBRARY_PATH": _ros_libraries(),
            "PATH": f"{self.prefix}/bin:{os.defpath}",
            "PIP_CONSTRAINT": str(folder / "constraints.txt"),
        }
        # With this venv's Numba, the build finds its kernels in the cache.
        (folder / "constraints.txt").write_text(f"numba=={importlib.metadata.version('numba')}")
        self._make_python()
        self._copy_sources()

    def _make_python(self):
        venv.create(self.prefix, symlinks=True)
        for entry in Path(sysconfig.get_path("purelib")).iterdir():
            if not ABSENT.match(entry.name):
                (self.packages / entry.name).symlink_to(entry)
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", self.packages]
        subprocess.run([*pip, *TOO_OLD], check=True, capture_output=True)

    def _copy_sources(self):
        source = self.workspace / "src/sal_ros"
        (source / "test").mkdir(parents=True)
        subprocess.run(["cp", "-r", *SOURCES.split(), source], cwd=ROOT, check=True)
        shutil.copytree(ROOT / "test/install", source / "test/install")

    def attempt(self, script):
        return subprocess.run(
            ["bash", "-ec", script],
            cwd=self.workspace,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, script):
        done = self.attempt(script)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def versions(self, program="", sourced=True):
        """Of the packages that a program would import next."""
        (self.workspace / "program.py").write_text(program + VERSIONS)
        return json.loads(self.run(". install/setup.bash; " * sourced + "python3 program.py"))


def _ros_libraries():
    """Without those of the workspace that the other tests use."""
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if folder.startswith(sys.prefix))


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    if not importlib.util.find_spec("ros_wheels_bootstrapper"):
        unavailable("This needs the ROS wheels of 'make test'; with ROS itself, run the recipe")
    robot = Robot(tmp_path_factory.mktemp("robot"))
    robot.before = robot.versions(sourced=False)
    late = robot.workspace / "src/sal_ros/test/install/late_install.cmake"
    python = robot.prefix / "bin/python3"  # CMake would take the one beside the ROS wheels.
    options = f"-DCMAKE_PROJECT_sal_ros_INCLUDE={late} -DPython3_EXECUTABLE={python}"
    robot.build = f"{COLCON} build --cmake-args {options}"
    robot.run(robot.build)
    return robot


def test_colcon_test_gets_objects_from_the_install_without_compiling(robot):
    robot.run(f"{COLCON} test; {COLCON} test-result --verbose")
    results = robot.workspace / "build/sal_ros/test_results/sal_ros/installed.xunit.xml"
    cases = list(ElementTree.parse(results).iter("testcase"))
    assert len(cases) >= 4 and not any(len(case) for case in cases)


@pytest.mark.parametrize("program", ["", "import sal_ros.msg, sal_ros.srv"])
def test_the_robot_s_other_programs_keep_their_packages(robot, program):
    after = robot.versions(program)
    assert "numba" not in after and after["typer"] == "0.9.0"
    assert after.items() - robot.before.items() == {("sal_ros", after["sal_ros"])}
    assert after.items() >= robot.before.items()


@pytest.mark.parametrize(
    "program", ["from sal_ros import Discovery; Discovery()", "import coverage, sal_ros.discovery"]
)
def test_a_user_s_node_gets_the_library_s_packages_and_no_others(robot, program):
    after = robot.versions(program)
    assert after.items() >= robot.before.items()
    assert after.keys() - robot.before.keys() == {
        "llvmlite",
        "numba",
        "onnxruntime",
        "rosbags",
        "sal_ros",
    }


def test_the_programs_need_no_particular_python_on_the_path(robot):
    assert "convert" in robot.run(f"PATH={os.defpath}; . install/setup.bash; sal-ros --help")


def test_a_rebuild_needs_no_network_and_a_missing_package_names_it_as_the_remedy(robot):
    rebuild = f"PIP_NO_INDEX=1 {robot.build}"
    robot.run(rebuild)
    (typer,) = robot.workspace.glob("install/**/sal_ros.private/command/**/site-packages/typer")
    command = typer.parents[3]
    hidden = command.rename(robot.workspace / "hidden")
    old = (robot.packages / "typer").rename(robot.workspace / "typer")
    try:
        (line,) = robot.attempt(". install/setup.bash; sal-ros --help").stdout.splitlines()
        assert "'typer'" in line and line.endswith("colcon build")
        refusal = robot.attempt(rebuild)
        assert refusal.returncode and "Without a network" in refusal.stdout
    finally:
        shutil.rmtree(command, ignore_errors=True)
        hidden.rename(command)
        old.rename(robot.packages / "typer")
