"""Completes the labels of COCO's photographs with the pretrained networks' prediction."""

import numpy as np

from sal_ros.networks.segmenter import Segmenter
from training.pictures import FIRST_PERSON, NO_PERSON, UNKNOWN, Picture

SURE_QUALITY = 0.42
MOST_ROOM_OBJECTNESS = 0.4  # What has more, and is in no sure mask, stays unknown.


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
