"""PCL's LCCP, with the table removed afterwards."""

import ctypes
import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.peers.clouds import FrameCloud, Labelling
from benchmarks.peers.plane_clusters import in_dominant_plane
from sal_ros import Frame

SOURCE = Path(__file__).with_suffix(".cpp")
BUILD = 'c++ -O3 -DNDEBUG -shared -fPIC "$0" -o "$1" $(pkg-config --cflags --libs pcl_segmentation)'


def lccp(frame: Frame) -> Labelling:
    """Label a frame with LCCP, and drop the segments that lie mostly in the dominant plane."""
    cloud = FrameCloud(frame)
    segments = np.zeros(len(cloud.points), np.uint32)
    seconds = _driver()(cloud.points, len(segments), segments)
    is_table = np.bincount(segments, in_dominant_plane(cloud.points)) > np.bincount(segments) / 2
    return Labelling(cloud.objects(segments * ~is_table[segments]), seconds)


@functools.cache
def _driver() -> Callable[[np.ndarray, int, np.ndarray], float]:
    """Compile `lccp.cpp`, and return its function `segment`."""
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/lccp.so"
        if subprocess.run(["sh", "-c", BUILD, SOURCE, library]).returncode:
            sys.exit("The LCCP driver did not build. Install g++, pkg-config and libpcl-dev.")
        segment = ctypes.CDLL(library).segment
    points, labels = (np.ctypeslib.ndpointer(kind, flags="C") for kind in (np.float32, np.uint32))
    segment.argtypes, segment.restype = [points, ctypes.c_int, labels], ctypes.c_double
    return segment
