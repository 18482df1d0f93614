import os

import hypothesis
import pytest

from helpers.datasets import data_folder
from sal_ros import Config, Discovery
from sal_ros.networks.hub import cache_folder
from sal_ros.simulation.export import write_frame_set
from sal_ros.simulation.shots import film, orbit, table_top

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")
REAL_HUB_CACHE = cache_folder()
os.environ["SAL_ROS_PROGRESS"] = "0"  # Otherwise stderr would depend on the machine's load.


@pytest.fixture(scope="session", autouse=True)
def _empty_hub_cache(tmp_path_factory):
    """Tests and their processes find no pretrained networks, whatever the machine has."""
    folder = tmp_path_factory.mktemp("hub")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", str(folder))
        yield
    assert not any(folder.iterdir()), "A test has downloaded a network without `real_hub_cache`."


@pytest.fixture(scope="module")
def real_hub_cache():
    """A module sees the machine's own cache. Pass `learned`, or first fetch what auto needs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", str(REAL_HUB_CACHE))
        yield


@pytest.fixture
def tmp_path(tmp_path):
    """The readers look for depth beside their input, where they must not find another test's."""
    (folder := tmp_path / "own").mkdir()
    return folder


@pytest.fixture(scope="session")
def shots():
    """The camera walks part way around the demo's table."""
    return list(film(table_top(), orbit(16, sweep=0.8)))


@pytest.fixture(scope="session")
def tracked(shots):
    discovery = Discovery(Config(learned=False))
    return discovery, [discovery.process(shot.frame) for shot in shots]


@pytest.fixture(scope="session")
def frame_set(shots, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings") / "table"
    write_frame_set(shots, folder)
    return folder


@pytest.fixture(scope="session")
def data():
    return data_folder()


@pytest.fixture(scope="session")
def kitchen(data):
    return data / "washington/kitchen_small/kitchen_small_1"
