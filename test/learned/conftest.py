import pytest


@pytest.fixture(scope="module", autouse=True)
def _with_the_networks(real_hub_cache):
    """The tests in this folder use the machine's own cache."""
