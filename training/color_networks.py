"""Fits the networks that use no depth: the head of `--learned`, then the default colour U-Net.

The head labels the real pictures on which the U-Net is fitted.
"""

from functools import partial

import numpy as np

from sal_ros import Config
from sal_ros.libraries import usable_cores
from sal_ros.models.boosted_trees import MODELS
from sal_ros.networks.dinov2 import Dinov2
from sal_ros.networks.hub import model_folder
from sal_ros.networks.unet import network_path
from sal_ros.networks.worker import HEAD_FILE, load_segmenter
from training.boosting import SEED
from training.head import fit_head, lessons_of
from training.model_labels import model_labelled, walk_pictures
from training.network import fit_color_network
from training.network_data import color_inputs
from training.photos import coco_pictures, osd_pictures
from training.pictures import Picture, first_person_pictures, random_crop, room_pictures, split
from training.sources import ROOM_SEEDS, WEARER_SEEDS, Sources
from training.workers import for_each

UNSEEN_EVERY = 4  # One real picture in so many is kept from the U-Net, for fitting the trees.


def refit_color_networks(sources: Sources) -> list[Picture]:
    """Fit the head and the colour U-Net, and return the real pictures that the U-Net never saw."""
    rng, threads = np.random.default_rng(SEED), usable_cores()
    backbone = Dinov2(model_folder(Config(), "features"), threads)
    first_person = for_each(partial(first_person_pictures, sources), WEARER_SEEDS)
    rooms = for_each(partial(room_pictures, sources), ROOM_SEEDS)
    coco, osd = coco_pictures(sources.coco), osd_pictures(sources, rng)

    pictures = [each for scene in first_person for each in scene[:4:2]]
    pictures += [each for scene in rooms for each in scene[:12:3]]
    pictures += [random_crop(each, rng) for each in 3 * coco + osd]
    fit_head(lessons_of(pictures, backbone), MODELS / HEAD_FILE)

    segmenter = load_segmenter(Config(), threads)
    photos = [model_labelled(segmenter, each) for each in coco]
    walk = [model_labelled(segmenter, each) for each in walk_pictures(sources.hololens)]
    (photos, unseen_photos), (others, unseen) = (
        split(x, UNSEEN_EVERY) for x in (photos, walk + osd)
    )

    simulated = [each for scene in first_person + rooms for each in scene]
    crops = [random_crop(each, rng) for each in simulated[::2] + 16 * photos + 8 * others]
    paths = network_path("", has_depth=True), network_path("", has_depth=False)
    fit_color_network(color_inputs(simulated + crops), *paths)
    return unseen_photos + unseen
