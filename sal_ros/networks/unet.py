"""A small U-Net of our own, run by OpenCV, that looks at the whole frame at once.

The other models see a region and its neighbours. It takes more to tell a chair's back from a
cupboard door, a sleeve from a bag, or which slats and legs belong together.
There is one for frames with depth, and one that has the image's motion in its place.
"""

from pathlib import Path

import cv2
import numpy as np

from sal_ros.geometry.grid import Grid
from sal_ros.geometry.optical_flow import Flow
from sal_ros.models.boosted_trees import MODELS, model_path, unusable_model

STRIDE = 2  # cells along the side of one of its pixels
SIZE_STEP = 16  # The sides of its input are multiples of this.
INPUTS = ("red", "green", "blue", "normal_x", "normal_y", "log_depth", "relief", "measured")
COLOR_INPUTS = ("red", "green", "blue", "motion_x", "motion_y")
VECTOR = 3  # In both, this plane and the next are the parts of a vector.
# The first three are log-odds. The others describe the mask that the pixel belongs to: the way to
# its centroid in standard deviations of the mask, and the logarithms of those in pixels.
OUTPUTS = ("object", "person", "edge", "to_x", "to_y", "log_spread_x", "log_spread_y")
LEVELS = 64  # of the integer input, to a unit
RELIEF_WINDOW = (7, 7)
RELIEF_GAIN = 30.0  # A pixel that stands out by a thirtieth of its depth nearly saturates.
HALF_MOTION = 1.5  # cells of `Flow.own_motion` that fill half the range


def color_input(color: np.ndarray, flow: Flow | None) -> np.ndarray:
    """`COLOR_INPUTS` as int8 planes, from the grid's colours. A still has no motion."""
    height, width = (side // STRIDE for side in color.shape[:2])
    whole = color[: STRIDE * height, : STRIDE * width]
    small = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
    planes = np.zeros((len(COLOR_INPUTS), height, width), np.int8)
    planes[:3] = small.transpose(2, 0, 1).astype(np.int16) - 128
    if flow:
        motion = cv2.resize(flow.own_motion, (width, height)).transpose(2, 0, 1)
        planes[3:] = 127 * motion / (np.hypot(*motion) + HALF_MOTION)
    return planes


def network_input(grid: Grid) -> np.ndarray:
    """`INPUTS` as int8 planes. All but the colours are zero where there is no depth."""
    height, width = (side // STRIDE for side in grid.measured.shape)
    whole = np.s_[: STRIDE * height, : STRIDE * width]
    normals = cv2.resize(grid.normals[whole], (width, height), interpolation=cv2.INTER_AREA)
    depth = grid.points[whole][::STRIDE, ::STRIDE, 2].copy()
    is_solid = (depth > 0).astype(np.float32)
    inverse = is_solid / np.maximum(depth, np.float32(0.1))
    # Inverse depth is linear across a plane, so this is zero on every plane.
    around = cv2.blur(inverse, RELIEF_WINDOW) / (cv2.blur(is_solid, RELIEF_WINDOW) + 1e-6)
    planes = np.empty((len(INPUTS), height, width), np.int8)
    planes[:3] = color_input(grid.color, None)[:3]
    planes[3:5] = 127 * cv2.patchNaNs(normals)[..., :2].transpose(2, 0, 1)
    planes[5] = LEVELS * is_solid * np.log(np.clip(depth / np.float32(1.5), 0.15, 7))
    planes[6] = 127 * is_solid * np.tanh(RELIEF_GAIN * (1 - around * depth))
    planes[7] = LEVELS * grid.measured[whole][::STRIDE, ::STRIDE]
    return planes


class Network:
    """Use it from one thread at a time."""

    def __init__(self, path: Path) -> None:
        self._net = cv2.dnn.readNetFromONNX(np.frombuffer(path.read_bytes(), np.uint8))

    def run(self, planes: np.ndarray, quarter_turns: int = 0) -> np.ndarray:
        """From its input to `OUTPUTS` as float32 planes of at least that size.

        It knows upright rooms only, so it is shown the input after so many turns anticlockwise.
        """
        if not quarter_turns:
            return self._run_upright(planes)
        for _ in range(quarter_turns):
            planes = _turned(planes, VECTOR)
        answer = self._run_upright(planes)[:, : planes.shape[1], : planes.shape[2]]
        for _ in range(4 - quarter_turns):
            answer = _turned(answer, OUTPUTS.index("to_x"))
            answer[-2:] = answer[:-3:-1].copy()  # The two spreads change places.
        return answer

    def _run_upright(self, planes: np.ndarray) -> np.ndarray:
        _, height, width = planes.shape
        size = height + -height % SIZE_STEP, width + -width % SIZE_STEP
        padded = np.zeros((1, len(planes), *size), np.float32)
        padded[0, :, :height, :width] = planes
        self._net.setInput(padded / LEVELS)
        # It works at half that size, and gives four pixels at a time.
        blocks = self._net.forward().reshape(len(OUTPUTS), 2, 2, size[0] // 2, size[1] // 2)
        return blocks.transpose(0, 3, 1, 4, 2).reshape(len(OUTPUTS), *size)


def person_plane(answer: np.ndarray | None, grid_shape: tuple[int, ...]) -> np.ndarray | None:
    """Return the log-odds of a person from the answer of `Network.run`, without its padding."""
    height, width = (side // STRIDE for side in grid_shape)
    return None if answer is None else answer[OUTPUTS.index("person"), :height, :width].copy()


def _turned(planes: np.ndarray, x: int) -> np.ndarray:
    """By a quarter turn anticlockwise, with the vectors whose parts are planes `x` and `x` + 1."""
    turned = np.rot90(planes, axes=(1, 2)).copy()
    turned[x], turned[x + 1] = turned[x + 1].copy(), -turned[x]
    return turned


def network_path(folder: str | Path, has_depth: bool) -> Path:
    """In `folder`, or if that is empty, the packaged one."""
    return model_path(Path(folder or MODELS), "network", has_depth).with_suffix(".onnx")


def load_network(folder: str, has_depth: bool) -> Network:
    path = network_path(folder, has_depth)
    try:
        return Network(path)
    except (OSError, cv2.error) as error:
        raise unusable_model(path, error) from error
