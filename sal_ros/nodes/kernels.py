"""Compiles or loads every kernel that a camera may call for, so that no frame has to wait."""

import logging
import struct

import numpy as np

from sal_ros import saliency
from sal_ros.config import Config
from sal_ros.data.frame import Frame
from sal_ros.geometry.camera import Camera
from sal_ros.io.geometry.registration import register
from sal_ros.io.messages.rvl import decode_rvl
from sal_ros.io.results.rle import run_lengths
from sal_ros.preprocessing.grid_images import reduced
from sal_ros.preprocessing.registration.depth_warp import DepthWarp
from sal_ros.runtime.precompile import compiled, missing_kernels
from sal_ros.saliency.regions import most_salient_regions
from sal_ros.simulation.warm_up import warm_up

EMPTY_RVL_PIXEL = struct.pack("<3I", 1, 1, 0x10000000)
PROGRESS_STEP = 20  # kernels

logger = logging.getLogger(__name__)


def load_kernels(config: Config) -> None:
    """Compile or load all kernels that these settings need, by calling them on small inputs."""
    missing = missing_kernels(with_simulator=True)
    for count, _ in enumerate(compiled(missing), 1):
        if count % PROGRESS_STEP == 0:
            logger.warning("Compiled %d of %d kernels.", count, len(missing))
    warm_up(config)
    camera = Camera(1, 1, 0, 0)
    register(np.ones((2, 2), np.float32), camera, np.eye(4), camera, (2, 2))
    DepthWarp(right=1.0).applied_to(
        Frame(np.zeros((16, 16, 3), np.uint8), np.ones((16, 16)), camera)
    )
    decode_rvl(EMPTY_RVL_PIXEL)
    reduced(np.zeros((3, 3, 3), np.uint8), 3)
    run_lengths(np.ones((1, 1), bool))


def load_default_kernels() -> None:
    """Load the kernels of the discovery and saliency nodes' default settings, for the build."""
    load_kernels(Config())
    noise = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    most_salient_regions(saliency.compute(noise), 1)
