"""Installs into private folders what this Python lacks, or has in too old a version.

The arguments are extra packages. pip runs in a venv that sees the system's packages, so it takes
those that will do, changes none, and needs no network once everything is there.
"""

import importlib.util
import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

from sal_ros.runtime.installation import COMMAND, LIBRARY, PrivatePackages

REQUIREMENTS = Path(__file__).parents[1] / "requirements"
OPENCV = "opencv-python-headless>=4.5.4"
PIP_OPTIONS = [
    "--disable-pip-version-check",
    "--no-input",
    "--no-user",
    "--no-warn-conflicts",  # The conflicts are with programs that never see these folders.
    "--no-warn-script-location",
    "--only-binary=:all:",  # An older wheel is better than compiling LLVM on a robot.
    "--progress-bar=off",
]


def fetch_packages(extras: list[str]) -> None:
    """Install the library's and the command's requirements and `extras`, or exit with a remedy."""
    for module in ("numpy", "pip"):
        if not importlib.util.find_spec(module):
            sys.exit(
                f"error: {sys.executable} has no {module}. "
                "In your workspace, run: rosdep install --from-paths src -i -y && colcon build"
            )
    import numpy

    # ROS's extensions and the system's OpenCV were built for this NumPy.
    held = f"numpy=={numpy.__version__}"
    # apt's OpenCV is invisible to pip, which would add its own.
    opencv = [] if importlib.util.find_spec("cv2") else [OPENCV]
    system = site.getsitepackages()
    install(LIBRARY, system, [held, f"-r{REQUIREMENTS}/library.txt", *opencv])
    base = [str(LIBRARY.folder), *system]
    install(COMMAND, base, [held, f"-r{REQUIREMENTS}/robot.txt", *extras])


def install(packages: PrivatePackages, base: list[str], requirements: list[str]) -> None:
    """Run pip in the private venv of `packages`, which also sees the package folders in `base`."""
    venv.create(packages.venv, symlinks=True)
    # Unlike --system-site-packages, this also shows pip a venv that the build runs in.
    packages.base_listing.write_text("\n".join(base))
    programs = packages.venv / "bin"
    command = [f"{programs}/python", "-I", "-m", "pip", "install", *PIP_OPTIONS, *requirements]
    pip = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    shutil.rmtree(programs)  # The venv's executables would tie the next build to this interpreter.
    if pip.returncode:
        sys.exit(
            f"{pip.stdout}\nerror: pip could not fetch the packages that sal_ros needs. "
            "If the network is the cause, see 'Without a network' in docs/install.md."
        )
    print(pip.stdout)


if __name__ == "__main__":
    os.umask(0o022)  # The nodes may run as another user.
    fetch_packages(sys.argv[1:])
