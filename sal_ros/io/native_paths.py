"""Paths for native libraries, whose bindings take UTF-8 only: OpenCV crashes on anything else."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def utf8_alias(path: Path) -> Iterator[str]:
    """A link to `path`, which need not exist yet. A file that is opened through it stays open."""
    with tempfile.TemporaryDirectory(prefix="sal_ros_") as folder:
        link = Path(folder, f"file{path.suffix}")  # The suffix selects the format.
        link.symlink_to(path.absolute())
        yield str(link)
