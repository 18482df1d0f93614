"""Debian's `cv_bridge`, which runs under Debian's own Python and NumPy."""

import json
import subprocess
from pathlib import Path

import numpy as np

from helpers import unavailable

PYTHON = "/usr/bin/python3"
SCRIPT = """
import json, sys, numpy
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
for stem, fields, wanted in json.load(sys.stdin):
    image = Image(data=open(stem + ".raw", "rb").read(), **fields)
    numpy.save(stem + ".npy", CvBridge().imgmsg_to_cv2(image, wanted))
"""


def read_with_cv_bridge(requests, folder):
    """`requests` holds (image message, the encoding wanted)."""
    if (
        not Path(PYTHON).exists()
        or subprocess.run(
            [PYTHON, "-I", "-c", "import cv_bridge"], capture_output=True, env={}
        ).returncode
    ):
        unavailable("Debian's python3-cv-bridge is not installed")
    jobs = []
    for number, (image, wanted) in enumerate(requests):
        (folder / f"{number}.raw").write_bytes(bytes(image.data))
        fields = {
            name: int(getattr(image, name)) for name in ("height", "width", "step", "is_bigendian")
        }
        jobs.append([str(folder / str(number)), {**fields, "encoding": image.encoding}, wanted])
    subprocess.run(
        [PYTHON, "-I", "-c", SCRIPT], input=json.dumps(jobs), text=True, check=True, env={}
    )
    return [np.load(f"{stem}.npy") for stem, *_ in jobs]
