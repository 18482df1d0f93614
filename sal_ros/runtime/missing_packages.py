"""Tells users how to install a package that is missing."""

from sal_ros.runtime.installation import is_colcon_install

# These pip packages are named differently from the module that they provide.
_PACKAGES = {
    "backports": "backports.zstd",
    "cv2": "opencv-python-headless",
    "PIL": "pillow",
    "yaml": "pyyaml",
}
_NEED_NUMPY_2 = ("rerun",)  # the extras that do not work with NumPy 1
_BUILT_BY_DEFAULT = ("learned",)  # the extras that requirements/robot.txt includes
_REBUILD = "In your workspace, run: rosdep install --from-paths src -i -y && colcon build"


def missing_package(error: ModuleNotFoundError) -> str:
    """Say what to install, in the way that sal_ros itself was installed."""
    module = (error.name or "").partition(".")[0]
    package = _PACKAGES.get(module, module)
    remedy = _REBUILD if is_colcon_install() else f"Run: pip install {package}"
    return f"sal_ros needs the Python package {package!r}. {remedy}"


def how_to_add(extra: str, package: str = "") -> str:
    """Return the remedy where an optional package is missing."""
    if is_colcon_install() and extra in _NEED_NUMPY_2 and _has_numpy_1():
        return (
            f"{package} needs NumPy 2, and ROS on this system needs NumPy 1. Run this command "
            "from a venv instead: in the sal_ros checkout, in a shell that has not sourced ROS, "
            f"run: python3 -m venv ~/sal_ros_venv && ~/sal_ros_venv/bin/pip install '.[{extra}]' "
            "and then use ~/sal_ros_venv/bin/sal-ros"
        )
    if is_colcon_install() and extra in _BUILT_BY_DEFAULT:
        return _REBUILD
    if is_colcon_install():
        option = f"-DSAL_ROS_EXTRA_PACKAGES={package}"
        return (
            f"In your workspace, run: colcon build --packages-select sal_ros --cmake-args {option}"
        )
    return f"In the sal_ros checkout, run: pip install '.[{extra}]'"


def _has_numpy_1() -> bool:
    import numpy  # Imported late, so that `missing_package` works without NumPy.

    return numpy.__version__.startswith("1.")
