"""Real RGB-D photographs of rooms with model-labelled objects.

`room_boxes.csv` lists the boxes that a vision-language model drew in them, and SAM 2 turns each
into a mask. The kind "?" marks a region that was left unlabelled, and all else is the room.
"""

import csv
import functools
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from sal_ros import Config
from sal_ros.io.images import read_color, read_image
from sal_ros.networks.hub import model_folder
from sal_ros.networks.sam import Sam
from sal_ros.networks.segmenter import box_iou
from training.pictures import FIRST_PERSON, UNKNOWN
from training.sources import Sources
from training.workers import for_each

BOXES = Path(__file__).with_name("room_boxes.csv")
NYU_FOCAL, HOLOLENS_FOCAL = 519.0, 495.5  # pixels
NYU_RIM = 8  # pixels of white around each photograph
NYU_MEDIAN_DEPTH = 2.4  # metres; assumed, since this copy of the data has lost the scale
LEAST_BOX_IOU = 0.5  # of a mask's box with the given one; below it, SAM has taken something else
SCENE_RUN = 12  # NYU's consecutive photographs often show one room, so they are kept together.
Part = Literal["networks", "trees", "calibration"]
_FIVE_RUNS: list[Part] = ["networks", "networks", "trees", "networks", "networks"]
PARTS: list[Part] = [*_FIVE_RUNS, *_FIVE_RUNS, "calibration"]


class Photo(NamedTuple):
    """A labelled RGB-D photograph."""

    color: np.ndarray
    depth: np.ndarray  # metres; 0 for none
    labels: np.ndarray  # numbered like `Picture.labels`
    focal: float  # pixels


def photo_names(part: Part) -> list[str]:
    """Return the photographs for one stage of fitting. No room is meant to be in two parts."""

    def part_of(name: str) -> Part:
        dataset, number = name.split("_")
        return PARTS[int(number) // SCENE_RUN % len(PARTS)] if dataset == "nyu" else "networks"

    return [name for name in _boxes() if part_of(name) == part]


def read_photo(sources: Sources, name: str) -> Photo:
    """Read a photograph with the masks that `outline_boxes` has written."""
    color, labels = read_color(_color_path(sources, name)), read_image(_mask_path(sources, name))
    dataset, number = name.split("_")
    if dataset == "hololens":
        depth = read_image(sources.hololens / f"depth/{number}.png").astype(np.float32) / 1000
        return Photo(color, depth, labels, HOLOLENS_FOCAL)
    levels = read_image(sources.nyu / f"{number}.png").astype(np.float32)
    depth = cv2.bilateralFilter(levels, 7, 2, 3) * NYU_MEDIAN_DEPTH / float(np.median(levels))
    inner = np.s_[NYU_RIM:-NYU_RIM, NYU_RIM:-NYU_RIM]
    return Photo(color[inner], depth[inner], labels[inner], NYU_FOCAL)


def outline_boxes(sources: Sources) -> None:
    """Write a label image into the work folder for each photograph that has none yet."""
    (sources.work / "masks").mkdir(parents=True, exist_ok=True)
    lacking = [name for name in _boxes() if not _mask_path(sources, name).exists()]
    for_each(partial(_outline, sources), lacking)


def _outline(sources: Sources, name: str) -> None:
    color = read_color(_color_path(sources, name))
    labels, size = np.zeros(color.shape[:2], np.uint8), color.shape[1::-1]
    things = [each for each in _boxes()[name] if each[0] != "?"]
    things.sort(key=lambda each: -np.prod(each[1][2:] - each[1][:2]))  # Small ones are in front.
    for kind, box in _boxes()[name]:
        if kind == "?":
            labels[_window(box)] = UNKNOWN
    shares = np.array([box / np.tile(size, 2) for _, box in things])
    for index, odds in enumerate(_sam().masks(color, shares)[0] if things else []):
        kind, box = things[index]
        mask, window = cv2.resize(odds, size)[_window(box)] > 0, labels[_window(box)]
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        if (
            box_iou(np.array([x, y, x + width, y + height]), box - np.tile(box[:2], 2))
            < LEAST_BOX_IOU
        ):
            window[window == 0] = UNKNOWN
        else:
            window[mask] = FIRST_PERSON + index % 10 if kind == "person" else index + 1
    cv2.imwrite(str(_mask_path(sources, name)), labels)


@functools.cache
def _boxes() -> dict[str, list[tuple[str, np.ndarray]]]:
    """Return each photograph's kinds and boxes. A row without a kind is one without objects."""
    boxes: dict[str, list[tuple[str, np.ndarray]]] = defaultdict(list)
    _, *rows = csv.reader(BOXES.read_text(encoding="utf-8").splitlines())
    for name, kind, *sides in rows:
        boxes[name] += [(kind, np.array(sides, int))] if kind else []
    return boxes


@functools.cache
def _sam() -> Sam:
    return Sam(model_folder(Config(), "masks"), 1)


def _window(box: np.ndarray) -> tuple[slice, slice]:
    return np.s_[box[1] : box[3] + 1, box[0] : box[2] + 1]


def _color_path(sources: Sources, name: str) -> Path:
    dataset, number = name.split("_")
    if dataset == "nyu":
        return sources.nyu / f"{number}.jpg"
    return sources.hololens / f"images/{number}.png"


def _mask_path(sources: Sources, name: str) -> Path:
    return sources.work / f"masks/{name}.png"
