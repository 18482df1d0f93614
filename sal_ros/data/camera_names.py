"""The names of cameras. Launch files use this module, so it must import no numerical library."""

import re

from sal_ros.errors import InputError

MOST_CAMERAS = 16  # the most cameras that can share one map


def check_camera_name(name: str) -> None:
    """Raise InputError unless the name is safe to use in topics and file names."""
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9]){0,63}", name)):
        raise InputError(
            f"{name!r} is no name for a camera. Use letters, digits and single underscores, "
            "and begin with a letter."
        )


def frame_name_of(camera_name: str, number: str) -> str:
    """Return a frame's name: its number, after the camera's name if there is one."""
    return f"{camera_name}_{number}" if camera_name else number
