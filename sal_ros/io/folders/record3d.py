"""Reads Record3D's recordings: a `.r3d` file, packed or unpacked, or an "EXR + JPG sequence"."""

import json
import math
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.io.folders.layout import FrameFiles, ImageReader, Layout
from sal_ros.io.folders.listing import visible_entries
from sal_ros.io.geometry.calibration_files import calibration_of_keys
from sal_ros.io.geometry.depth_unit import DepthUnit
from sal_ros.io.geometry.pose_files import pose_of_opengl
from sal_ros.io.geometry.poses import is_pose, pose_matrix
from sal_ros.io.images import LARGEST_FILE, decode_color, decode_exr, read_bytes
from sal_ros.io.text_files import LARGEST_LIST, read_json

R3D_SUFFIX = ".r3d"
_COLOR = re.compile(r"(rgbd?)/(\d+)\.jpg")


class _Reader(ImageReader):
    """Decodes the files whose bytes `read` gives. Depth is in metres."""

    def __init__(self, read: Callable[[Path], bytes], aspect: float) -> None:
        self._read, self._aspect = read, aspect

    def color(self, path: Path, upright: bool = True) -> np.ndarray:
        return decode_color(self._read(path), path, upright=False)

    def depth(self, path: Path) -> np.ndarray:
        if path.suffix == ".exr":
            return decode_exr(self._read(path), path)
        return self._unpacked(path, "<f4")

    def confidence(self, path: Path) -> np.ndarray:
        return self._unpacked(path, "u1")

    def _unpacked(self, path: Path, dtype: str) -> np.ndarray:
        """Decompress an array, whose shape follows from the colour image's proportions.

        Older versions of the app state no size for these arrays.
        """
        import lzfse

        packed = self._read(path)
        try:
            values = np.frombuffer(lzfse.decompress(packed), dtype)
            return values.reshape(-1, round(math.sqrt(values.size * self._aspect)))
        except (lzfse.error, MemoryError, ValueError) as error:
            raise DamagedFrameError(f"{path} is damaged. Export the recording again.") from error


def record3d_archive(path: Path) -> Layout:
    """Read a `.r3d` file, which is a ZIP archive. Its members get paths as if it were a folder."""

    def read(member: Path) -> bytes:
        try:
            with archive.open(member.relative_to(path).as_posix()) as file:
                return file.read(LARGEST_FILE)
        except Exception as error:  # zipfile and its decompressors raise many kinds.
            raise DamagedFrameError(f"{member} is damaged. Export the recording again.") from error

    try:
        archive = zipfile.ZipFile(path)  # The archive closes when the layout is dropped.
        metadata = json.loads(read(path / "metadata"))
    except (zipfile.BadZipFile, NotImplementedError, RecursionError, ValueError) as error:
        raise InputError(
            f"{path} is cut off or is not a Record3D recording. Export or copy it again."
        ) from error
    if layout := _layout(path, "metadata", metadata, {*archive.namelist()}, read):
        return layout
    raise InputError(f"{path} holds no frames. Export the recording again.")


def record3d_layout(folder: Path) -> Layout | None:
    """Read an unpacked `.r3d` file or an "EXR + JPG sequence"."""
    homes = [home for name in ("rgbd", "rgb", "depth") if (home := folder / name).is_dir()]
    names = {f"{home.name}/{file.name}" for home in homes for file in visible_entries(home)}
    files = [file for name in ("metadata", "metadata.json") if (file := folder / name).is_file()]
    # Any dataset may have a metadata.json beside rgb/ and depth/.
    if not files or not any(name.endswith((".depth", ".exr")) for name in names):
        return None
    metadata = read_json(files[0], LARGEST_LIST)
    if not isinstance(metadata, dict) or "K" not in metadata:
        return None
    return _layout(folder, files[0].name, metadata, names, read_bytes)


def _layout(
    root: Path, origin: str, metadata: Any, names: set[str], read: Callable[[Path], bytes]
) -> Layout | None:
    def member(*choices: str) -> Path | None:
        return next((root / name for name in choices if name in names), None)

    def frame(number: int, name: str) -> FrameFiles:
        stem = Path(name).stem
        seconds = stamps[number] if stamps else number / metadata["fps"]
        camera = {"K": intrinsics[number] if intrinsics else metadata["K"]}
        return FrameFiles(
            root / name,
            member(f"rgbd/{stem}.depth", f"depth/{stem}.exr"),
            round(float(seconds) * 1e9),
            _pose(poses[number]) if has_poses else None,
            confidence=member(f"rgbd/{stem}.conf"),
            calibration=calibration_of_keys(camera | {"w": metadata["w"], "h": metadata["h"]}),
            depth_scale=1.0,
        )

    colors = sorted((int(found[2]), name) for name in names if (found := _COLOR.fullmatch(name)))
    if not colors:
        return None
    try:
        stamps, poses = metadata.get("frameTimestamps"), metadata.get("poses") or []
        intrinsics = metadata.get("perFrameIntrinsicCoeffs")
        # The selfie camera is not tracked, and all its frames get the same pose.
        has_poses = any(pose != poses[0] for pose in poses)
        frames = [frame(number, name) for number, name in colors]
        reader = _Reader(read, metadata["w"] / metadata["h"])
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{root / origin} lacks the size, intrinsics, time or pose of a frame. "
            "Export the recording again."
        ) from error
    return Layout(
        frames,
        DepthUnit(1.0, "the format's"),
        frames[0].calibration,
        f"each frame's, in {origin}" if intrinsics else origin,
        origin if has_poses else "",
        reader=reader,
    )


def _pose(values: list[float]) -> Callable[[], np.ndarray] | None:
    """Read (qx, qy, qz, qw, x, y, z), which has OpenGL's camera axes."""
    quaternion, position = values[:4], values[4:]
    if not is_pose([*position, *quaternion]):
        return None
    return pose_of_opengl(pose_matrix(position, quaternion)).copy
