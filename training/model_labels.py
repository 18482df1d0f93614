"""Real pictures that the networks of `--learned` label, as teachers of the default's models."""

from pathlib import Path

import numpy as np

from sal_ros.io.images import read_color
from sal_ros.networks.segmenter import Segmenter
from training.pictures import FIRST_PERSON, NO_PERSON, UNKNOWN, Picture

SURE_QUALITY = 0.42
MOST_ROOM_OBJECTNESS = 0.4  # What has more, and is in no sure mask, stays unknown.
WALK_EVERY = 3  # frames


def model_labelled(segmenter: Segmenter, picture: Picture) -> Picture:
    """Label a picture with the networks. What people have labelled in it stays as it is."""
    prediction, given = segmenter.predict(picture.color, picture.labels.shape), picture.labels
    is_open = given == NO_PERSON
    labels = np.where(prediction.objectness < MOST_ROOM_OBJECTNESS, 0, UNKNOWN).astype(np.uint8)
    labels[prediction.person > 0.5] = FIRST_PERSON
    for number in np.flatnonzero(prediction.qualities > SURE_QUALITY) + 1:
        mask = prediction.labels == number
        if is_open[mask].mean() > 0.7:
            labels[mask] = FIRST_PERSON - number
    return picture._replace(labels=np.where(is_open, labels, given))


def walk_pictures(folder: Path) -> list[Picture]:
    """Read some of a recording's frames, as yet without labels."""
    paths = sorted(folder.glob("images/*.png"))
    pairs = [map(read_color, paths[n : n + 2]) for n in range(0, len(paths) - 1, WALK_EVERY)]
    return [
        Picture(color, np.full(color.shape[:2], NO_PERSON, np.uint8), following)
        for color, following in pairs
    ]
