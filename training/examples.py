"""Labelled frames, reduced to what fitting needs: the patch graph and each patch's truth."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros import Config, Frame
from sal_ros.io.images import read_image
from sal_ros.io.sources import open_source
from sal_ros.saliency.attention import find_blobs, find_contrast, fuse_saliency
from sal_ros.segmentation.grid import make_grid
from sal_ros.segmentation.segment import Segmentation, segment
from sal_ros.simulation.shots import random_still

UNLABELLED = 255  # in OSD's label images
COLOR_ONLY_EVERY = 8  # One model serves cameras with and without depth.
ZOOMS = (1.0, 0.8, 1.25)  # Each real frame is used at these sizes, and mirrored.


class Example(NamedTuple):
    segmentation: Segmentation  # without its images
    blobs: np.ndarray
    overlaps: np.ndarray  # patches x true regions, in cells; unlabelled cells count for none
    is_object: np.ndarray  # for each true region
    is_real: bool


def simulated_example(seed: int) -> Example:
    shot = random_still(seed)
    frame = Frame(shot.frame.color) if seed % COLOR_ONLY_EVERY == 0 else shot.frame
    return _example(frame, shot.labels, is_real=False)


def real_examples(frame_set: Path) -> Iterator[Example]:
    for number, frame in enumerate(open_source(frame_set, Config()).frames()):
        labels = read_image(frame_set / "labels" / f"{frame.name}.png")
        for zoom in ZOOMS:
            for mirror in (False, True):
                yield _example(*_varied(frame, labels, zoom, mirror), is_real=True)
        if number % 2:
            yield _example(Frame(frame.color), labels, is_real=True)


def _varied(
    frame: Frame, labels: np.ndarray, zoom: float, mirror: bool
) -> tuple[Frame, np.ndarray]:
    assert frame.depth is not None and frame.camera is not None

    def varied(image: np.ndarray, how: int) -> np.ndarray:
        image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=how)
        return image[:, ::-1] if mirror else image

    color, camera = varied(frame.color, cv2.INTER_LINEAR), frame.camera.scaled(zoom)
    if mirror:
        camera = dataclasses.replace(camera, cx=color.shape[1] - 1 - camera.cx)
    depth = varied(frame.depth, cv2.INTER_NEAREST_EXACT)
    return Frame(color, depth, camera), varied(labels, cv2.INTER_NEAREST_EXACT)


def _example(frame: Frame, labels: np.ndarray, is_real: bool) -> Example:
    grid = make_grid(frame)
    segmentation = segment(grid)
    contrast = find_contrast(grid, Config().saliency)
    blobs = find_blobs(fuse_saliency(contrast, segmentation), contrast, segmentation)
    patches = segmentation.patches
    cells = labels[:: grid.stride, :: grid.stride][: patches.shape[0], : patches.shape[1]]
    known = cells != UNLABELLED
    values, truth = np.unique(cells[known], return_inverse=True)
    overlaps = np.zeros((len(segmentation.graph.regions), len(values)), np.float32)
    np.add.at(overlaps, (patches[known], truth), 1)
    light = segmentation._replace(grid=None, patches=None)  # type: ignore[arg-type]
    return Example(light, blobs, overlaps, values > 0, is_real)
