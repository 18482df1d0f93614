import shutil

import pytest

from helpers.cli import in_process
from sal_ros.simulation.export import write_frame_set


@pytest.fixture(scope="session")
def short_set(shots, tmp_path_factory):
    """Just long enough to give candidates."""
    folder = tmp_path_factory.mktemp("recordings") / "short"
    write_frame_set(shots[:6], folder)
    return folder


@pytest.fixture(scope="session")
def short_result(short_set, tmp_path_factory):
    out = tmp_path_factory.mktemp("short_result")
    in_process("run", short_set, "--out", out, "--proposals", 5, "--video")
    return out


@pytest.fixture
def recording(short_set, tmp_path):
    return shutil.copytree(short_set, tmp_path / "recording")


@pytest.fixture
def earlier(short_result, tmp_path):
    return shutil.copytree(short_result, tmp_path / "earlier")
