"""Looks for tests that need no model."""

import numpy as np

from sal_ros.data.look import EMBEDDING_WIDTH, Crop, Look


def made_up_look(seed, roi=(10, 20, 30, 40)):
    rows = np.random.default_rng(seed).normal(size=(2, EMBEDDING_WIDTH)).astype(np.float16)
    crops = Crop(seed, *roi), Crop(seed, *roi, is_cut_out=True)
    return Look(crops, np.float32([1, 0.5]), rows, np.float32([25, 0, 0]), 3)
