"""What a colcon build keeps beside the package: the packages that the system lacks, and kernels.

A process gets private packages only when it imports the part of sal_ros that needs them. One that
imports only our messages, like any other on the robot, keeps its path as it is.
"""

import functools
import re
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

_PRIVATE = Path(__file__).parents[1].with_name("sal_ros.private")
KERNELS = _PRIVATE / "kernels"


@dataclass(frozen=True)
class PrivatePackages:
    venv: Path
    needed_by: str  # a pattern for the start of a module's name

    @property
    def folder(self) -> Path:
        return self.venv / f"lib/python{sysconfig.get_python_version()}/site-packages"

    @property
    def base_listing(self) -> Path:
        """Names the folders that these packages were fetched to complete."""
        return self.folder / "base.pth"


LIBRARY = PrivatePackages(_PRIVATE / "library", r"sal_ros\.(?!msg\b|srv\b|sal_ros_s__)")
# Apart, so that Typer's Pydantic and the like replace nothing in a user's node.
COMMAND = PrivatePackages(_PRIVATE / "command", r"sal_ros\.cli\b")


def is_colcon_install() -> bool:
    return (Path(__file__).parents[1] / "msg").is_dir()


def provide_private_packages() -> None:
    if _PRIVATE.exists():
        sys.meta_path.insert(0, _ImportHook())


def provide_extra_packages() -> None:
    """They lie with the command's, which a node gets only when it asks for them."""
    _add_to_path(COMMAND)


class _ImportHook:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        for packages in (LIBRARY, COMMAND):
            if re.match(packages.needed_by, name):
                _add_to_path(packages)


@functools.cache
def _add_to_path(packages: PrivatePackages) -> None:
    """Ahead of the system's, which may be too old, and behind those that the user chose."""
    if packages.base_listing.exists():
        base = packages.base_listing.read_text().splitlines()
        places = (place for place, folder in enumerate(sys.path) if folder in base)
        sys.path.insert(next(places, len(sys.path)), str(packages.folder))
