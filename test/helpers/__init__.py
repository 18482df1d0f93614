import os

import pytest


def unavailable(reason):
    """Skip for want of a tool, except in CI, which has to install them all."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
