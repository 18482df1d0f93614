"""What `--help` shows, and what the command says when memory or a package is lacking."""

import re
import subprocess
import sys

import cv2
import numpy as np
import pytest
import typer.main

from helpers.cli import in_process, read_json, read_lines
from sal_ros import Discovery, InputError, load_map
from sal_ros.cli.app import app
from sal_ros.errors import OUT_OF_MEMORY, message_of
from sal_ros.runtime import missing_packages

# The command gets so many bytes more than it has taken by the time that it is imported.
WITH_LITTLE_MEMORY = """
import resource, sys
from sal_ros.libraries import configure_libraries
configure_libraries()
import sal_ros.cli.app, sal_ros.cli.batch, sal_ros.cli.saliency
from sal_ros.cli.main import main
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + int(sys.argv.pop(1)),) * 2)
main()
"""


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_help_shows_no_python_types(command):
    shown = in_process(*command.split(), "--help").stdout
    assert "Usage:" in shown and re.findall(r"<\w[\w\[\] ]*>", shown) == []


def exhaust_numpy():
    np.empty(2**60, np.uint8)


def exhaust_opencv():
    cv2.resize(np.zeros((2, 2), np.uint8), (2**30, 2**30))


@pytest.mark.parametrize("exhaust", [exhaust_numpy, exhaust_opencv])
def test_the_frames_before_memory_ran_out_are_kept(exhaust, short_set, tmp_path, monkeypatch):
    process, frames = Discovery.process, iter(range(5))

    def process_five(discovery, frame):
        return exhaust() if next(frames, None) is None else process(discovery, frame)

    monkeypatch.setattr(Discovery, "process", process_five)
    done = in_process("run", short_set, "--out", tmp_path, status=1)
    assert done.stderr.splitlines()[-1] == f"error: {OUT_OF_MEMORY}"
    run = read_json(tmp_path / "run.json")
    assert (run["finished"], run["losses"]) == (False, [OUT_OF_MEMORY])
    assert len(read_lines(tmp_path / "frames.jsonl")) == 5
    assert Discovery(map=load_map(tmp_path)).candidates()


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the process's size from /proc.")
@pytest.mark.parametrize("command", ["run", "saliency"])
def test_an_8k_image_that_does_not_fit_is_not_called_damaged(command, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    cv2.imwrite(str(photos / "0.jpg"), np.zeros((4320, 7680, 3), np.uint8))
    arguments = [str(70 * 2**20), command, photos, "--out", tmp_path / "out"]
    done = subprocess.run(
        [sys.executable, "-c", WITH_LITTLE_MEMORY, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, f"error: {OUT_OF_MEMORY}\n")


def test_other_errors_keep_their_own_message():
    assert message_of(InputError("No std::bad_alloc.png.")) == "No std::bad_alloc.png."
    assert message_of(KeyError("x")) == "KeyError: 'x'"


@pytest.mark.parametrize(("numpy", "remedy"), [("1.21.5", "-m venv"), ("2.3.0", "colcon build")])
def test_rerun_is_added_to_a_colcon_build_only_with_numpy_2(numpy, remedy, monkeypatch):
    monkeypatch.setattr(missing_packages, "is_colcon_install", lambda: True)
    monkeypatch.setattr(np, "__version__", numpy)
    assert remedy in missing_packages.how_to_add("rerun", "rerun-sdk")
    assert "colcon build" in missing_packages.how_to_add("3d", "open3d")
