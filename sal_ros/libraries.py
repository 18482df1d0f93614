"""Sets up the libraries beneath us for a stream of small images.

The thread pools of OpenCV and BLAS gain nothing on those, and would spin on cores that `threads`
has not given us.
"""

import contextlib
import functools
import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    # We report bad images and videos ourselves, in better words.
    "OPENCV_LOG_LEVEL": "OFF",
    "OPENCV_FFMPEG_LOGLEVEL": "-8",
}
FRAME_MEMORY = 16 * 2**20  # bytes; about what one frame's arrays take


def configure_libraries() -> None:
    """For a program's entry point only, before NumPy and OpenCV are imported.

    No thread pool is then ever made, and freed memory is kept for the next frame.
    """
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    # Pillow's warning of a decompression bomb; we refuse such images ourselves, at a lower size.
    warnings.filterwarnings("ignore", message="Image size .* exceeds limit", module="PIL")
    _reuse_freed_memory()


def usable_cores() -> int:
    """Fewer than the machine's if the process is pinned."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def start_module(
    name: str, arguments: Iterable[object], variables: dict[str, str], **streams: Any
) -> "subprocess.Popen[bytes]":
    """One of ours as a program that imports what we do. It gets our environment, and more."""
    search_path = os.pathsep.join(map(os.path.abspath, [str(Path(__file__).parents[1]), *sys.path]))
    return subprocess.Popen(
        [sys.executable, "-m", name, *map(str, arguments)],
        env=os.environ | variables | {"PYTHONPATH": search_path},
        cwd="/",  # or `-m` would import from the user's folder
        start_new_session=True,  # Ctrl-C is for us, who may still need it.
        **streams,
    )


@contextlib.contextmanager
def hidden_module(name: str) -> Iterator[None]:
    """Importing it fails meanwhile, as if it were not installed."""
    modules: dict[str, Any] = sys.modules
    loaded = {name: modules[name]} if name in modules else {}
    modules[name] = None
    try:
        yield
    finally:
        del modules[name]
        modules.update(loaded)


def _reuse_freed_memory() -> None:
    """Otherwise each frame's arrays come afresh from the system, at a tenth of the frame's time.

    glibc holds on to twice as much free memory as the largest block that it has seen freed.
    """
    bytes(FRAME_MEMORY)


class _Limit:
    """The pools belong to the whole process, so the last caller to leave restores them."""

    def __init__(self) -> None:
        self._lock, self._callers = threading.Lock(), 0
        self._undo = contextlib.ExitStack()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """For a call in someone else's program."""
        with self._lock:
            if not self._callers:
                self._impose()
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._undo.close()

    def _impose(self) -> None:
        import cv2

        pools = [(cv2.getNumThreads, cv2.setNumThreads)]
        pools += [(blas.get_num_threads, blas.set_num_threads) for blas in _blas_libraries()]
        for get_size, set_size in pools:
            if (size := get_size()) > 1:
                self._undo.callback(set_size, size)
                set_size(1)


@functools.cache
def _blas_libraries() -> list[Any]:
    try:
        from threadpoolctl import ThreadpoolController
    except ModuleNotFoundError:  # The nodes don't need it, so a robot may lack it.
        return []
    return ThreadpoolController().select(user_api="blas").lib_controllers


single_threaded_libraries = _Limit().held
