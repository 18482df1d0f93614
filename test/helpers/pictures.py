"""Paints what is private in a tell-tale colour, and looks for it in all that was stored."""

import base64
import dataclasses
import re

import cv2
import numpy as np

from sal_ros.io.results.map_file import read_map_file
from sal_ros.io.results.map_keyframes import PICTURES

BRIGHT, DARK = (0, 255, 0), (0, 150, 0)  # far greener than anything in the simulated scene


def painted(shot, private):
    """The pattern shows in a grey picture too."""
    y, x = np.indices(private.shape)
    pattern = np.where(((x // 6 + y // 6) % 2)[..., None], BRIGHT, DARK)
    color = np.where(private[..., None], pattern, shot.frame.color).astype(np.uint8)
    return dataclasses.replace(shot, frame=dataclasses.replace(shot.frame, color=color))


def tell_tale(image):
    """Return where the paint shows, even if its bright squares are mixed half with grey."""
    first, green, last = np.moveaxis(image.astype(int), -1, 0)
    return green - np.maximum(first, last) > 105


def decoded(content):
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)


def pictures_in(path):
    """Each PNG and JPEG file and each picture in a page, by name."""
    pictures = {}
    for file in sorted(path.rglob("*")):
        name = str(file.relative_to(path))
        if file.suffix in (".png", ".jpg"):
            pictures[name] = decoded(file.read_bytes())
        elif file.suffix == ".html":
            for number, text in enumerate(re.findall(r"base64,([\w+/=]+)", file.read_text())):
                pictures[f"{name}#{number}"] = decoded(base64.b64decode(text))
    return pictures


def leaks(path):
    return [name for name, picture in pictures_in(path).items() if tell_tale(picture).any()]


def keyframes_in(result):
    """The images of every picture in the map's file, as they are stored."""

    def images(row):
        def stored(name):
            return cv2.imdecode(np.frombuffer(row[name], np.uint8), cv2.IMREAD_UNCHANGED)

        return {name: stored(name) for name in ("color", "depth", "normals", "hidden")}

    return read_map_file(result, lambda tables: [*map(images, tables.rows(PICTURES))])


def shows(keyframe, region):
    """Whether a keyframe has any of the paint or any surface in a region of the frame.

    A hidden cell may have a depth, which is where its ray leaves the workspace.
    """

    def under(name):
        size = keyframe[name].shape[1::-1]
        return keyframe[name][cv2.resize(region.view(np.uint8), size, None, 0, 0, 0) > 0]

    # JPEG lets a little of the neighbouring cells spill into a blanked region.
    has_contrast = under("color").std(axis=0).max() > 4 or tell_tale(under("color")).any()
    return has_contrast or under("normals").any() or not under("hidden").all()
