"""Reads the pictures and clouds of a result's candidates, and no file outside them."""

import os
import re
from pathlib import Path

import cv2
import numpy as np

from sal_ros.errors import DamagedFrameError
from sal_ros.io.images import decode_image

_OWN_FILE = re.compile(r"candidates/\d+/\w+\.(png|jpg|ply)", re.ASCII)


def read_own_image(folder: Path, name: str, flags: int = cv2.IMREAD_COLOR) -> np.ndarray:
    """Read a candidate's image from a result, as RGB or, if `flags` say so, as one channel."""
    image = decode_image(read_own_file(folder, name), folder / name, flags)
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else image


def read_own_file(folder: Path, name: str) -> bytes:
    """Read a candidate's file from a result, refusing links and any other path.

    Somebody else's result must not be able to make us read, and pass on, an unrelated file.
    """
    path = f"{folder}/{name}"
    steps = path, os.path.dirname(path), f"{folder}/candidates"
    if not _OWN_FILE.fullmatch(name) or any(map(os.path.islink, steps)) or not os.path.isfile(path):
        raise DamagedFrameError(f"{path} is missing, or is no file of a candidate.")
    with open(path, "rb") as file:
        return file.read()
