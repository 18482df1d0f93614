"""Real pictures from COCO and OSD, with those datasets' own labels."""

import contextlib
import io
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO

from sal_ros.io.images import read_color
from training.assets import free_photos
from training.collages import collage
from training.pictures import FIRST_PERSON, NO_PERSON, UNKNOWN, Picture
from training.sources import Sources

# COCO's categories that count as part of a room, and its supercategories that are never indoors.
FIXTURES = {"dining table", "couch", "bed", "toilet", "sink", "refrigerator", "oven", "bench"}
OUTDOORS = {"vehicle", "outdoor", "animal"}


def coco_pictures(folder: Path) -> list[Picture]:
    """Return the freely licensed COCO photographs with their labels.

    COCO labels all people but only some objects, so unlabelled pixels become `NO_PERSON`.
    """
    paths, pictures = {path.name: path for path in free_photos(folder)}, []
    for file in sorted(folder.rglob("instances_*.json")):
        with contextlib.redirect_stdout(io.StringIO()):
            coco = COCO(file)
        for id, image in coco.imgs.items():
            if path := paths.pop(image["file_name"], None):
                color = read_color(path)
                pictures.append(Picture(color, _labels(coco, id, color.shape[:2])))
    return pictures


def _labels(coco: COCO, image_id: int, shape: tuple[int, ...]) -> np.ndarray:
    labels = np.full(shape, NO_PERSON, np.uint8)
    largest_first = sorted(coco.imgToAnns[image_id], key=lambda each: -each["area"])
    for number, annotation in enumerate(largest_first, 1):
        kind, mask = coco.cats[annotation["category_id"]], coco.annToMask(annotation) > 0
        if kind["name"] == "person":
            labels[mask] = FIRST_PERSON + number % (NO_PERSON - FIRST_PERSON)
        elif annotation["iscrowd"] or kind["supercategory"] in OUTDOORS:
            labels[mask] = UNKNOWN
        else:
            labels[mask] = NO_PERSON if kind["name"] in FIXTURES else number
    return labels


def osd_pictures(sources: Sources, rng: np.random.Generator) -> list[Picture]:
    """Return OSD's stills for fitting and twice as many collages of them, without depth."""
    stills = sources.real_stills(held_out=False)
    stills += [collage(stills, rng) for _ in range(2 * len(stills))]
    return [Picture(frame.color, labels.astype(np.uint8)) for frame, labels in stills]
