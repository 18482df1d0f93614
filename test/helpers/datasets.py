"""The folder of public datasets, which `docs/benchmarks.md` describes."""

import os
from pathlib import Path

import pytest

NEEDED = (
    *("bags", "ecssd", "first-person", "model-labelled/first-person", "model-labelled/redkitchen"),
    *("osd-test", "redkitchen", "vocus2-reference", "washington", "washington-masks"),
)


def data_folder():
    """Skip if no data is expected. If CI expects it, fail unless all of it is there."""
    if not os.environ.get("SAL_ROS_DATA"):
        pytest.skip("SAL_ROS_DATA does not name a folder with the public datasets")
    folder = Path(os.environ["SAL_ROS_DATA"])
    missing = [name for name in NEEDED if not any((folder / name).glob("*"))]
    if missing and os.environ.get("CI"):
        pytest.fail(f"SAL_ROS_DATA is {folder}, which lacks {', '.join(missing)}")
    return folder
