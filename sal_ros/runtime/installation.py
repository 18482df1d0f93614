"""Finds what a colcon build installs privately: packages that the system lacks, and kernels.

A process gets the private packages only when it imports the part of sal_ros that needs them. A
process that imports only the ROS messages keeps its `sys.path`, as do all others on the robot.
"""

import functools
import importlib.machinery
import importlib.util
import re
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

_PRIVATE = Path(__file__).parents[1].with_name("sal_ros.private")
KERNELS = _PRIVATE / "kernels"


@dataclass(frozen=True)
class PrivatePackages:
    """A virtual environment with the packages that one part of sal_ros needs."""

    venv: Path
    needed_by: str  # a regular expression for the start of the names of the modules that need it

    @property
    def folder(self) -> Path:
        """The environment's site-packages folder."""
        return self.venv / f"lib/python{sysconfig.get_python_version()}/site-packages"

    @property
    def base_listing(self) -> Path:
        """The file that lists the system's package folders, which these packages supplement."""
        return self.folder / "base.pth"


LIBRARY = PrivatePackages(_PRIVATE / "library", r"sal_ros\.(?!msg\b|srv\b|sal_ros_s__)")
# The command's packages are separate, so that Pydantic and others replace nothing in a user's node.
COMMAND = PrivatePackages(_PRIVATE / "command", r"sal_ros\.cli\b")


def is_colcon_install() -> bool:
    """Return whether sal_ros runs from a colcon install, which has the generated messages."""
    return (Path(__file__).parents[1] / "msg").is_dir()


def provide_private_packages() -> None:
    """Install an import hook that adds private packages to `sys.path` once they are needed."""
    if _PRIVATE.exists():
        sys.meta_path.insert(0, _ImportHook())


def provide_extra_packages() -> None:
    """Make the optional extras importable. They are installed with the command's packages."""
    _add_to_path(COMMAND)


def has_extra_package(name: str) -> bool:
    """Return whether an optional package is installed, without importing it or adding a path."""
    return bool(
        importlib.util.find_spec(name)
        or importlib.machinery.PathFinder.find_spec(name, [str(COMMAND.folder)])
    )


class _ImportHook:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        """Add the packages that module `name` needs, and leave the import to other finders."""
        for packages in (LIBRARY, COMMAND):
            if re.match(packages.needed_by, name):
                _add_to_path(packages)


@functools.cache
def _add_to_path(packages: PrivatePackages) -> None:
    """Insert packages before the system's, which may be too old, but after the user's own."""
    if packages.base_listing.exists():
        base = packages.base_listing.read_text().splitlines()
        places = (place for place, folder in enumerate(sys.path) if folder in base)
        sys.path.insert(next(places, len(sys.path)), str(packages.folder))
