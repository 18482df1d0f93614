"""Compiles the kernels of the nodes' default settings into this user's cache.

With --install, a copy goes beside the package, for whoever runs it.
"""

import logging
import os
import shutil
import sys

from sal_ros.libraries import configure_libraries
from sal_ros.runtime.installation import KERNELS


def compile_kernels() -> None:
    """Compile the nodes' default kernels, logging the progress to stdout."""
    configure_libraries()
    # colcon reports output on stderr as a problem.
    logging.basicConfig(stream=sys.stdout, format="%(message)s")
    from sal_ros.nodes.kernels import load_default_kernels

    load_default_kernels()


def install_kernels() -> None:
    """Compile the default kernels and copy their cache files into the installed package."""
    # An old installed copy would be loaded first, and the user's cache would stay empty.
    shutil.rmtree(KERNELS, ignore_errors=True)
    compile_kernels()
    from sal_ros.runtime.kernel_cache import cache_folders

    os.umask(0o022)
    for folder in cache_folders:
        for file in folder.glob("*.nb[ci]"):
            (KERNELS / folder.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, KERNELS / folder.name / file.name)


if __name__ == "__main__":
    if "--install" in sys.argv:
        install_kernels()
    else:
        compile_kernels()
