"""Makes paths safe for native libraries, such as OpenCV, which crash unless a path is UTF-8."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def utf8_alias(path: Path) -> Iterator[str]:
    """Yield a temporary link to `path`, which need not exist yet, under a UTF-8 name.

    A file that is opened through the link stays open after the link is removed.
    """
    with tempfile.TemporaryDirectory(prefix="sal_ros_") as folder:
        link = Path(folder, f"file{path.suffix}")  # The suffix selects the format.
        link.symlink_to(path.absolute())
        yield str(link)
