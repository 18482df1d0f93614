"""Runs the project's own small U-Net on a whole frame.

The boosted trees see only a region and its neighbours. That is too little to tell a chair's back
from a cupboard door or a sleeve from a bag, or to find which slats and legs belong together. One
U-Net takes colour and depth. Another, for frames without depth, takes colour and optical flow.
"""

from pathlib import Path

import cv2
import numpy as np

from sal_ros.errors import InputError, raise_if_out_of_memory
from sal_ros.geometry.grid import Grid
from sal_ros.geometry.optical_flow import Flow
from sal_ros.models.boosted_trees import MODELS, model_path, unusable_model
from sal_ros.networks.runtime import Session
from sal_ros.runtime.kernel import Number, kernel, leaf_kernel

STRIDE = 2  # cells along the side of one network pixel
SIZE_STEP = 16  # The input's width and height are padded to multiples of this.
INPUTS = ("red", "green", "blue", "normal_x", "normal_y", "log_depth", "relief", "measured")
COLOR_INPUTS = ("red", "green", "blue", "motion_x", "motion_y")
VECTOR = 3  # In both kinds of input, this plane and the next hold the x and y of a vector.
# The first three outputs are log-odds. The others describe the mask that the pixel belongs to: the
# offset to its centroid, in standard deviations of the mask, and the logarithms of those standard
# deviations in network pixels.
OUTPUTS = ("object", "person", "edge", "to_x", "to_y", "log_spread_x", "log_spread_y")
LEVELS = 64  # The int8 input is divided by this before the network sees it.
RELIEF_WINDOW = (7, 7)
RELIEF_GAIN = 30.0  # A pixel that stands out by a thirtieth of its depth nearly saturates.
HALF_MOTION = 1.5  # the length of `Flow.own_motion`, in cells, that maps to half the input range


def color_input(color: np.ndarray, flow: Flow | None) -> np.ndarray:
    """Return the `COLOR_INPUTS` as int8 planes. The motion is zero if there is no flow."""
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
    """Return the `INPUTS` as int8 planes. All but the colours are zero where depth is missing."""
    planes, depth = _reduced_inputs(grid)
    is_solid = (depth > 0).astype(np.float32)
    inverse = is_solid / np.maximum(depth, np.float32(0.1))
    # Inverse depth is linear across a plane, so this is zero on every plane.
    around = cv2.blur(inverse, RELIEF_WINDOW) / (cv2.blur(is_solid, RELIEF_WINDOW) + 1e-6)
    planes[5] = LEVELS * is_solid * np.log(np.clip(depth / np.float32(1.5), 0.15, 7))
    planes[6] = 127 * is_solid * np.tanh(RELIEF_GAIN * (1 - around * depth))
    return planes


@kernel
def _reduced_inputs(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Return the `INPUTS` without the two that derive from depth, and the depth in metres."""
    height, width = grid.measured.shape[0] // STRIDE, grid.measured.shape[1] // STRIDE
    planes = np.empty((len(INPUTS), height, width), np.int8)
    depth = np.empty((height, width), np.float32)
    for row in range(height):
        for column in range(width):
            y, x = np.uint32(STRIDE * row), np.uint32(STRIDE * column)
            for axis in range(3):
                planes[axis, row, column] = (
                    np.int32(_block_mean(grid.color, y, x, axis) + 0.5) - 128
                )
            for axis in range(2):
                planes[3 + axis, row, column] = np.int32(
                    127 * _block_mean(grid.normals, y, x, axis)
                )
            planes[7, row, column] = LEVELS * grid.measured[y, x]
            depth[row, column] = grid.points[y, x, 2]
    return planes, depth


@leaf_kernel
def _block_mean(image: np.ndarray, y: Number, x: Number, channel: int) -> np.float32:
    """Return the mean of the cells of one network pixel, or 0 if that is not a number."""
    total = np.float32(0)
    for down in range(STRIDE):
        for right in range(STRIDE):
            total += np.float32(image[np.uint32(y + down), np.uint32(x + right), channel])
    return np.float32(0) if np.isnan(total) else total / np.float32(STRIDE**2)


def padded_input(planes: np.ndarray) -> np.ndarray:
    """Return int8 input planes as the float32 batch of one picture that the network takes."""
    _, height, width = planes.shape
    size = height + -height % SIZE_STEP, width + -width % SIZE_STEP
    padded = np.zeros((1, len(planes), *size), np.float32)
    np.multiply(planes, np.float32(1 / LEVELS), out=padded[0, :, :height, :width])
    return padded


class Network:
    """A U-Net loaded from an ONNX file.

    The network stays on the CPU even if there is a GPU. A frame takes milliseconds, so a GPU has
    little to gain, and its start-up, memory and different rounding would burden every run.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._session = Session(path.read_bytes(), {}, threads=1, may_use_gpu=False)

    def run(self, planes: np.ndarray, quarter_turns: int = 0) -> np.ndarray:
        """Return the `OUTPUTS` as float32 planes, which may be padded beyond the input's size.

        The network was trained on upright scenes only. The input is therefore rotated by
        `quarter_turns` anticlockwise, and the output is rotated back.
        """
        if not quarter_turns:
            return self._run_upright(planes)
        for _ in range(quarter_turns):
            planes = _turned(planes, VECTOR)
        outputs = self._run_upright(planes)[:, : planes.shape[1], : planes.shape[2]]
        for _ in range(4 - quarter_turns):
            outputs = _turned(outputs, OUTPUTS.index("to_x"))
            outputs[-2:] = outputs[:-3:-1].copy()  # The two spreads change places.
        return outputs

    def _run_upright(self, planes: np.ndarray) -> np.ndarray:
        padded = padded_input(planes)
        size = padded.shape[2:]
        try:
            (output,) = self._session(planes=padded)
        except InputError as error:  # Its remedy is meant for the pretrained networks.
            raise unusable_model(self._path, error) from error
        # The network works at half the input's size, and outputs blocks of 2x2 pixels.
        blocks = output.reshape(len(OUTPUTS), 2, 2, size[0] // 2, size[1] // 2)
        outputs = np.empty((len(OUTPUTS), *size), np.float32)
        for y, x in np.ndindex(2, 2):
            outputs[:, y::2, x::2] = blocks[:, y, x]
        return outputs


def person_plane(outputs: np.ndarray | None, grid_shape: tuple[int, ...]) -> np.ndarray | None:
    """Return the log-odds of a person from the outputs of `Network.run`, without the padding."""
    height, width = (side // STRIDE for side in grid_shape)
    return None if outputs is None else outputs[OUTPUTS.index("person"), :height, :width].copy()


def _turned(planes: np.ndarray, x: int) -> np.ndarray:
    """Rotate planes a quarter turn anticlockwise, and the vector in planes `x` and `x` + 1 too."""
    turned = np.rot90(planes, axes=(1, 2)).copy()
    turned[x], turned[x + 1] = turned[x + 1].copy(), -turned[x]
    return turned


def network_path(folder: str | Path, has_depth: bool) -> Path:
    """Return the U-Net's file in `folder`, or the packaged file if `folder` is an empty string."""
    return model_path(Path(folder or MODELS), "network", has_depth).with_suffix(".onnx")


def load_network(folder: str, has_depth: bool) -> Network:
    """Load the U-Net for frames with or without depth. Raise `InputError` if it is unusable."""
    path = network_path(folder, has_depth)
    try:
        return Network(path)
    except ImportError:
        raise
    except Exception as error:  # The runtime's errors share no base class.
        raise_if_out_of_memory(error)
        raise unusable_model(path, error) from error
