"""The errors that a user can put right."""

import difflib
from collections.abc import Iterable

from sal_ros.installation import is_colcon_install

# By the module that they provide, where the names differ.
_PACKAGES = {
    "backports": "backports.zstd",
    "cv2": "opencv-python-headless",
    "PIL": "pillow",
    "yaml": "pyyaml",
}


class InputError(ValueError):
    """Unusable input. The message is one line that names the cause and the remedy."""


class DamagedFrameError(InputError):
    """One frame is unreadable, which says nothing about the others."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Refuse a name, offering the nearest known one or else all of them."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"Use one of: {', '.join(choices)}."
    return InputError(f"Unknown {kind} {name!r}. {remedy}")


def missing_package(error: ModuleNotFoundError) -> str:
    """Say what to install, in the way that sal_ros itself was installed."""
    module = (error.name or "").partition(".")[0]
    package = _PACKAGES.get(module, module)
    remedy = (
        "In your workspace, run: rosdep install --from-paths src -i -y && colcon build"
        if is_colcon_install()
        else f"Run: pip install {package}"
    )
    return f"sal_ros needs the Python package {package!r}. {remedy}"


def how_to_add(extra: str, package: str) -> str:
    """The remedy where an optional package is missing."""
    if is_colcon_install():
        option = f"-DSAL_ROS_EXTRA_PACKAGES={package}"
        return (
            f"In your workspace, run: colcon build --packages-select sal_ros --cmake-args {option}"
        )
    return f"In the sal_ros checkout, run: pip install '.[{extra}]'"
