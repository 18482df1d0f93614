"""Saliency maps as PNG files, signed so that a photo is never taken for one and replaced."""

import contextlib
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.PngImagePlugin

from sal_ros.errors import InputError
from sal_ros.io.result_files import GENERATOR

SIGNATURE = {"Software": GENERATOR}


def write_map(path: Path, image: np.ndarray) -> None:
    signature = PIL.PngImagePlugin.PngInfo()
    for key, value in SIGNATURE.items():
        signature.add_text(key, value)
    PIL.Image.fromarray(image).save(path, pnginfo=signature)


def check_map_output(path: Path, overwrite: bool) -> None:
    if not path.exists():
        return
    software = None
    with contextlib.suppress(OSError), PIL.Image.open(path) as image:
        software = image.info.get("Software")
    if software != GENERATOR:
        raise InputError(f"{path} exists and was not written by sal_ros. Choose another folder.")
    if not overwrite:
        raise InputError(f"{path} is an earlier map. Choose another folder, or add --overwrite.")
