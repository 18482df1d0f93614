"""Writes saliency maps as PNG files that carry their own signature, and so need no record."""

import contextlib
import hashlib
import io
import os
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.PngImagePlugin

from sal_ros.errors import InputError
from sal_ros.io.results.files import GENERATOR
from sal_ros.io.results.ownership import not_ours, replace_atomically

SIGNATURE = {"Software": GENERATOR}
# Editors keep a PNG's text fields, so this digest shows an edit. Version 0.1.0 did not write it.
_DIGEST = "Pixels SHA-256"


def write_map(path: Path, pixels: np.ndarray, output_folder: Path) -> None:
    """Write a saliency map as a signed PNG, replacing only an unchanged map of ours."""
    check_map_output(path, overwrite=True)
    image, texts = PIL.Image.fromarray(pixels), PIL.PngImagePlugin.PngInfo()
    for key, value in {**SIGNATURE, _DIGEST: _digest(image)}.items():
        texts.add_text(key, value)
    image.save(encoded := io.BytesIO(), "PNG", pnginfo=texts)
    path.parent.mkdir(exist_ok=True)
    replace_atomically(path, encoded.getvalue(), output_folder)


def check_map_output(path: Path, overwrite: bool) -> None:
    """Refuse a path that exists, unless it is an unchanged map of ours and `overwrite` is set."""
    if not os.path.lexists(path):
        return
    is_signed = is_unchanged = False
    with contextlib.suppress(OSError), PIL.Image.open(path) as image:
        is_signed = image.info.get("Software") == GENERATOR and not path.is_symlink()
        is_unchanged = is_signed and image.info.get(_DIGEST) in (None, _digest(image))
    if not is_unchanged:
        raise not_ours(path, was_ours=is_signed)
    if not overwrite:
        raise InputError(f"{path} is an earlier map. Choose another folder, or add --overwrite.")


def _digest(image: PIL.Image.Image) -> str:
    return hashlib.sha256(image.tobytes()).hexdigest()
