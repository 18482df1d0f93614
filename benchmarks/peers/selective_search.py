"""OpenCV's Selective Search in its fast mode, which proposes boxes from colour alone."""

import sys
import time

import cv2
import numpy as np

from sal_ros import Frame


def selective_search(frame: Frame) -> tuple[np.ndarray, float]:
    """Return Nx4 boxes (x, y, width, height), best first, and the seconds that they took."""
    contrib = getattr(cv2, "ximgproc", None)
    if contrib is None:
        sys.exit("Selective Search needs opencv-contrib-python-headless. Run 'make benchmark'.")
    search = contrib.segmentation.createSelectiveSearchSegmentation()
    bgr = cv2.cvtColor(frame.color, cv2.COLOR_RGB2BGR)
    start = time.perf_counter()
    search.setBaseImage(bgr)
    search.switchToSelectiveSearchFast()
    return search.process(), time.perf_counter() - start
