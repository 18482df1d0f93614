import shutil

import numpy as np
from safetensors.numpy import load_file, save_file

from sal_ros import Config
from sal_ros.networks.hub import model_folder


def failing_features(folder):
    """Fill a folder with a DINOv2 that loads, and then fails on every picture."""
    source = model_folder(Config(), "features")
    shutil.copyfile(source / "config.json", folder / "config.json")
    weights = load_file(source / "model.safetensors")
    weights["layernorm.bias"] = np.full(384, np.nan, np.float32)
    save_file(weights, folder / "model.safetensors")
    return folder
