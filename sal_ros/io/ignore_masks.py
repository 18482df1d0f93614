"""Reads the mask files that `--ignore` names."""

from pathlib import Path

import numpy as np

from sal_ros.errors import InputError
from sal_ros.io.folders.listing import images_in
from sal_ros.io.images import read_mask


def read_ignore_masks(path: Path, cameras: list[str]) -> dict[str, np.ndarray]:
    """Return the masks by camera name. The name of an input's only camera is empty."""
    if not cameras:
        return {"": read_mask(path)}
    files, names = (
        images_in(path) if path.is_dir() else [],
        {each.lower(): each for each in cameras},
    )
    if not files or any(file.stem.lower() not in names for file in files):
        raise InputError(
            "The input has several cameras. Give --ignore a folder with masks that are named "
            f"after them: {', '.join(f'{name}.png' for name in cameras)}."
        )
    return {names[file.stem.lower()]: read_mask(file) for file in files}
