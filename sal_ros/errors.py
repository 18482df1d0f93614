"""The errors that a user can put right."""

import difflib
import errno
from collections.abc import Iterable

from sal_ros.installation import is_colcon_install

# By the module that they provide, where the names differ.
_PACKAGES = {
    "backports": "backports.zstd",
    "cv2": "opencv-python-headless",
    "PIL": "pillow",
    "yaml": "pyyaml",
}
_NEED_NUMPY_2 = ("rerun",)  # extras
OUT_OF_MEMORY = (
    "The memory has run out. Use smaller images, run fewer jobs at once, or free some memory."
)
# OpenCV's Python class has no reliable error code, and a thread's stack needs memory too.
_ALLOCATION_FAILURES = ("(-4:Insufficient memory)", "std::bad_alloc", "can't start new thread")


class InputError(ValueError):
    """Unusable input. The message is one line that names the cause and the remedy."""


class DamagedFrameError(InputError):
    """One frame is unreadable, which says nothing about the others."""


def is_out_of_memory(error: BaseException) -> bool:
    """Return True if a failed allocation is behind the error, in whichever library it failed."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    if isinstance(error, InputError | OSError):  # These name a cause of their own.
        return False
    if any(text in str(error) for text in _ALLOCATION_FAILURES):
        return True
    return error.__cause__ is not None and is_out_of_memory(error.__cause__)


def raise_if_out_of_memory(error: BaseException) -> None:
    """Raise MemoryError for a failed allocation, so that a decoder does not blame its input."""
    if is_out_of_memory(error):
        raise MemoryError(OUT_OF_MEMORY) from error


def message_of(error: BaseException) -> str:
    """Return one line that tells the user what an error means."""
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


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
    """Return the remedy where an optional package is missing."""
    if is_colcon_install() and extra in _NEED_NUMPY_2 and _has_numpy_1():
        return (
            f"{package} needs NumPy 2, and ROS on this system needs NumPy 1. Run this command "
            "from a venv instead: in the sal_ros checkout, in a shell that has not sourced ROS, "
            f"run: python3 -m venv ~/sal_ros_venv && ~/sal_ros_venv/bin/pip install '.[{extra}]' "
            "and then use ~/sal_ros_venv/bin/sal-ros"
        )
    if is_colcon_install():
        option = f"-DSAL_ROS_EXTRA_PACKAGES={package}"
        return (
            f"In your workspace, run: colcon build --packages-select sal_ros --cmake-args {option}"
        )
    return f"In the sal_ros checkout, run: pip install '.[{extra}]'"


def _has_numpy_1() -> bool:
    import numpy  # Here, so that `missing_package` works without it.

    return numpy.__version__.startswith("1.")
