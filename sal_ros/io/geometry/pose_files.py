"""Reads files of camera-to-world poses: matrices, or positions with quaternions."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sal_ros.data.frame import checked_pose
from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.io.geometry.poses import is_pose, pose_matrix
from sal_ros.io.images import read_array
from sal_ros.io.text_files import Row, read_table

POSE_SUFFIXES = {".txt", ".csv", ".tsv", ".log", ".tum", ".pose", ".npy"}
_POSITION = r"([tp]|p_\w+|(.*\.)?(pos|position|trans|translation))?[._]?"
_QUATERNION = r"(q|q_\w+|(.*\.)?(quat|quaternion|rot|rotation|orientation))[._]?"
_COLUMNS = (*(_POSITION + axis for axis in "xyz"), *(_QUATERNION + axis for axis in "xyzw"))
_TIME, _FRAME = "t|ts|.*(time|stamp).*", "(frame|image|file|name|index|id).*"
_RTAB_MAP_COLUMNS = "timestamp x y z qx qy qz qw id"
_ID = re.compile(r"-?\d+")
_LOST = re.compile(r"[-+]?(nan|inf)", re.IGNORECASE)  # how trackers mark a frame without a pose


class PoseEntry(NamedTuple):
    """One pose of a file, with what identifies its frame."""

    label: str  # a time, or a frame's number or name; empty if only the order tells
    pose: np.ndarray | None  # 4x4 camera-to-world; None where tracking was lost
    frame: str = ""  # the frame's number or name, if the label is a time and the file has both


def pose_of_opengl(matrix: ArrayLike) -> np.ndarray:
    """Convert the 3x4 or 4x4 pose of a camera with y up and z backward to the optical frame's."""
    rows = np.reshape(np.array(matrix, float), (-1, 4))[:3]
    return checked_pose(np.vstack([rows * (1, -1, -1, 1), (0, 0, 0, 1)]))


def read_poses(path: Path, columns: str = "") -> list[PoseEntry]:
    """Read a list of poses. `columns` is the heading of a format whose files have none."""
    heading, rows = ([], _array_rows(path)) if path.suffix.lower() == ".npy" else read_table(path)
    if not rows:
        raise InputError(f"{path} lists no poses. Restore it.")
    if not heading and all(len(row.fields) == 9 and _ID.fullmatch(row.fields[8]) for row in rows):
        heading = _RTAB_MAP_COLUMNS.split()
    heading = columns.split() or heading
    if len(order := _places(_COLUMNS, heading)) == len(_COLUMNS):
        return _headed_entries(rows, heading, order)
    # In Open3D's and Redwood's logs, a line of three numbers precedes each matrix.
    if len(rows) % 5 == 0 and all(len(row.fields) == 3 for row in rows[::5]):
        rows = [row for number, row in enumerate(rows) if number % 5]
    if len(rows[0].fields) == 4:
        rows = [_joined(rows[start : start + 4]) for start in range(0, len(rows), 4)]
    if odd := next((row for row in rows if len(row.fields) != len(rows[0].fields)), None):
        raise odd.error(f"has {len(odd.fields)} values, not {len(rows[0].fields)}")
    return [_entry(row) for row in rows]


def read_pose(path: Path) -> np.ndarray | None:
    """Read the 4x4 pose in one frame's own file, or None if it is marked as lost."""
    try:
        entries = read_poses(path)
    except InputError as error:
        raise DamagedFrameError(str(error)) from error
    if len(entries) > 1:
        raise DamagedFrameError(f"{path} holds {len(entries)} poses. Keep only its frame's.")
    return entries[0].pose


def _array_rows(path: Path) -> list[Row]:
    array = np.atleast_2d(read_array(path))
    values = array.reshape(len(array), -1).tolist() if array.size else []
    return [Row(f"{path}, row {n},", [*map(str, row)]) for n, row in enumerate(values)]


def _places(columns: tuple[str, ...], heading: list[str]) -> list[int]:
    return [
        place
        for column in columns
        for place, name in enumerate(heading)
        if re.fullmatch(column, name)
    ]


def _headed_entries(rows: list[Row], heading: list[str], order: list[int]) -> list[PoseEntry]:
    """Read rows whose x, y, z, qx, qy, qz and qw are in the columns `order`."""
    time, frame = (_places((label,), heading)[:1] for label in (_TIME, _FRAME))
    entries = [_entry(_picked(row, (time or frame) + order)) for row in rows]
    if not (time and frame):
        return entries
    names = [_picked(row, frame).fields[0] for row in rows]
    return [
        entry._replace(frame=name)
        for entry, name in zip(entries, names, strict=True)
        if not (heading[frame[0]] == "id" and name.startswith("-"))  # RTAB-Map's landmarks
    ]


def _picked(row: Row, order: list[int]) -> Row:
    if len(row.fields) <= max(order):
        raise row.error(f"has {len(row.fields)} values, not {max(order) + 1}")
    return row._replace(fields=[row.fields[place] for place in order])


def _joined(rows: list[Row]) -> Row:
    if odd := next((row for row in rows if len(row.fields) != 4), None):
        raise odd.error(f"has {len(odd.fields)} values, not 4")
    return Row(rows[0].place, [field for row in rows for field in row.fields])


def _entry(row: Row) -> PoseEntry:
    is_labelled = len(row.fields) in (8, 13, 17)
    label, values = row.fields[0] * is_labelled, row._replace(fields=row.fields[is_labelled:])
    if len(values.fields) not in (7, 12, 16):
        raise row.error("is neither a 4x4 or 3x4 matrix nor x y z qx qy qz qw")
    if any(map(_LOST.fullmatch, values.fields)):
        return PoseEntry(label, None)
    numbers = values.numbers()
    if len(numbers) == 7:
        if not is_pose(numbers):
            raise row.error("does not hold a unit quaternion where one belongs")
        return PoseEntry(label, pose_matrix(numbers[:3], numbers[3:]))
    matrix = np.reshape([*numbers, 0, 0, 0, 1][:16], (4, 4))
    try:
        # A last row that is not 0 0 0 1 means that the matrix was written column by column.
        return PoseEntry(label, checked_pose(matrix.T if matrix[3, :3].any() else matrix))
    except InputError as error:
        raise row.error("is no rigid motion") from error
