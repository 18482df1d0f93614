"""Ground truth for a result's frames: label images, or Washington's boxes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
import scipy.io

from sal_ros.errors import InputError
from sal_ros.io.folders.generic import label_files
from sal_ros.io.folders.listing import images_in, role_and_key
from sal_ros.io.images import read_image

SMALLEST_OBJECT = 200  # pixels; a smaller sliver is an object leaving the view
# Outlines are 1 to 3% of the pixels of real label images, half of a depth image's, and nearly
# all of a photo's.
MOST_OUTLINES = 0.25
# Limits that detect a photo with a plain background: the outline pixels per foreground pixel, and
# the number of distinct values.
MOST_OUTLINES_OFF_BACKGROUND, FEWEST_SHADES = 0.75, 32


class Masks(NamedTuple):
    """The true objects of one frame, as a label image."""

    names: list[object]  # One per object; equal names mean one object throughout a sequence.
    labels: np.ndarray  # HxW: each pixel's index into `names`, counted from 1; 0 for no object
    known: np.ndarray  # HxW: false where nobody has labelled


class Boxes(NamedTuple):
    """The true objects of one frame, as bounding boxes in pixels."""

    names: list[object]
    corners: np.ndarray  # Nx4: left, top, right, bottom, the last two exclusive


class Truth:
    """The ground truth of a recording, from a folder of label images or a Washington .mat file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._frames: dict[str, Path | Boxes] = {}
        if path.suffix.lower() == ".mat" and path.is_file():
            self._frames.update(_read_boxes(path))
        elif path.is_dir():
            self._frames.update({file.stem: file for file in label_files(path) or images_in(path)})
        if not self._frames:
            raise InputError(
                f"{path} holds no ground truth. Give a folder of label images, or a .mat file."
            )
        keys = [role_and_key(name)[1] for name in self._frames]
        self._by_key = (
            dict(zip(keys, self._frames, strict=True)) if len(set(keys)) == len(keys) else {}
        )

    def __len__(self) -> int:
        return len(self._frames)

    def of(self, frame_name: str) -> Masks | Boxes | None:
        """Return a frame's truth, found by its name or else by the numbers in it, or None."""
        name = (
            frame_name
            if frame_name in self._frames
            else self._by_key.get(role_and_key(frame_name)[1])
        )
        found = None if name is None else self._frames[name]
        return _read_masks(found) if isinstance(found, Path) else found


def outlines(values: np.ndarray) -> np.ndarray:
    """Return the pixels of an HxW image that differ from the next one to the right or below."""
    padded = np.pad(values, ((0, 1), (0, 1)), mode="edge")
    return (values != padded[1:, :-1]) | (values != padded[:-1, 1:])


def refuse_photo(values: np.ndarray, path: Path) -> None:
    """Raise InputError unless an HxW image consists of regions of one value each."""
    changes, sizes = np.count_nonzero(outlines(values)), np.unique(values, return_counts=True)[1]
    is_shaded = changes > MOST_OUTLINES_OFF_BACKGROUND * (values.size - sizes.max())
    is_busy = changes > MOST_OUTLINES * values.size and len(sizes) > 2  # Two values make a mask.
    if is_busy or (is_shaded and len(sizes) > FEWEST_SHADES):
        raise InputError(
            f"{path} is a photo or a depth image: its values change from pixel to pixel. "
            "Give images in which each object is painted in one value, and the background in 0."
        )


def _read_masks(path: Path) -> Masks:
    """Read a label image in which each value or colour is one object.

    Zero is the background. In a grey image, the largest value of the data type means unlabelled.
    """
    values = read_image(path)
    with PIL.Image.open(path) as image:
        if image.mode == "P":  # OpenCV would give the palette's colours.
            values = np.array(image)
    if values.ndim == 3 and (values[..., :3] == values[..., :1]).all():
        values = values[..., 0]
    if values.dtype.kind == "f" or path.suffix.lower() in (".jpg", ".jpeg"):
        raise InputError(
            f"{path} is a photo or holds inexact labels. Give labels as 8- or 16-bit PNG."
        )
    if values.ndim == 3:
        known = np.ones(values.shape[:2], bool)
        values = values[..., :3] @ (1 << np.array([0, 16, 32]))
    else:
        known = values != np.iinfo(values.dtype).max
    refuse_photo(values, path)
    names, places, sizes = np.unique(values * known, return_inverse=True, return_counts=True)
    is_object = (names > 0) & (sizes >= SMALLEST_OBJECT)
    labels = (is_object * is_object.cumsum())[places].reshape(known.shape)
    return Masks(names[is_object].tolist(), labels, known)


def _read_boxes(path: Path) -> dict[str, Boxes]:
    frames = {}
    try:
        for number, cell in enumerate(scipy.io.loadmat(path)["bboxes"].ravel(), 1):
            entries = cell.ravel()
            names: list[object] = [
                (entry["category"].item(), entry["instance"].item()) for entry in entries
            ]
            sides = [
                [entry[side].item() for side in ("left", "top", "right", "bottom")]
                for entry in entries
            ]
            frames[f"{path.stem}_{number}"] = Boxes(
                names, np.reshape(sides, (-1, 4)) - np.array([1.0, 1, 0, 0])
            )
    except Exception as error:  # SciPy's reader raises many kinds.
        raise InputError(
            f"{path} does not hold Washington's 'bboxes'. Give the scene's own .mat file."
        ) from error
    return frames
