"""Reads folders whose frames a `transforms.json` lists, as nerfstudio defines it."""

from pathlib import Path
from typing import Any

from sal_ros.errors import InputError
from sal_ros.io.folders.depth_files import find_depth
from sal_ros.io.folders.generic import by_key
from sal_ros.io.folders.layout import FrameFiles, Layout
from sal_ros.io.folders.listing import find_file, in_natural_order, role_and_key
from sal_ros.io.folders.stamps import stamp_in_name
from sal_ros.io.geometry.calibration_files import calibration_of_keys
from sal_ros.io.geometry.pose_files import pose_of_opengl
from sal_ros.io.text_files import LARGEST_LIST, read_json

_LENSES = ("OPENCV", "OPENCV_FISHEYE", "PINHOLE", "SIMPLE_PINHOLE", "RADIAL", "SIMPLE_RADIAL")
_LENS_TERMS = ("k1", "k2", "k3", "k4", "p1", "p2")  # in the order of `distortion_params`
_CAMERA_KEYS = ("fl_x", "fl_y", "cx", "cy", "w", "h", "camera_model", "is_fisheye", *_LENS_TERMS)
_UNKNOWN_SCALE = (
    "The poses come from COLMAP, which does not know the scene's scale. Positions and sizes are "
    "in its unit, and not in metres, unless you have scaled the poses."
)


def nerfstudio_layout(folder: Path) -> Layout | None:
    """Read the listed frames in the order of their names, unless the file is of another kind."""
    path = find_file(folder, "transforms.json")
    content = read_json(path, LARGEST_LIST) if path else None
    listed = content.get("frames") if isinstance(content, dict) else None
    if not path or not content or not listed or not isinstance(listed, list):
        return None
    by_color = {}
    for number, entry in enumerate(listed):
        try:
            files = _frame(folder, content | entry)
        except InputError as error:
            raise InputError(f"{path}, frame {number}: {error}") from error
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}, frame {number}, needs a file_path, a 4x4 transform_matrix and numbers "
                "for its intrinsics. Correct or remove it."
            ) from error
        by_color[files.color] = files
    frames = [by_color[color] for color in in_natural_order(by_color)]
    if not any(files.depth for files in frames):
        depths = by_key(find_depth(folder, folder))
        frames = [f._replace(depth=depths.get(role_and_key(f.name)[1])) for f in frames]
    is_unscaled = "colmap_im_id" in listed[0] or (folder / "colmap").is_dir()
    return Layout(
        frames,
        calibration=frames[0].calibration,
        calibration_origin=path.name,
        pose_origin=path.name,
        warnings=[_UNKNOWN_SCALE] if is_unscaled else [],
    )


def _frame(folder: Path, entry: dict[str, Any]) -> FrameFiles:
    """Read one frame's entry, into which the keys that hold for all frames have been merged."""

    def file(key: str) -> Path:
        return folder / entry[key].replace("\\", "/")

    if (lens := entry.get("camera_model", _LENSES[0])) not in _LENSES:
        raise InputError(
            f"The camera_model {lens} is not supported. Give perspective or fisheye images."
        )
    camera = {key: entry[key] for key in _CAMERA_KEYS if key in entry}
    camera |= dict(zip(_LENS_TERMS, entry.get("distortion_params", ()), strict=False))
    color = file("file_path")
    return FrameFiles(
        color if color.suffix else color.with_suffix(".png"),  # NeRF's own scenes omit suffixes.
        file("depth_file_path") if "depth_file_path" in entry else None,
        stamp_in_name(color),
        pose_of_opengl(entry["transform_matrix"]).copy,
        calibration=calibration_of_keys(camera),
        mask=file("mask_path") if "mask_path" in entry else None,
    )
