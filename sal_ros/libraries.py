"""Configures NumPy, OpenCV and child processes for a stream of small images.

The thread pools of OpenCV and BLAS gain nothing on small images, and would spin on more cores than
the setting `threads` allows.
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
    """Turn off the libraries' thread pools and logs, and keep freed memory for the next frame.

    Call this only at a program's entry point, before NumPy and OpenCV are imported.
    """
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    # Pillow warns of decompression bombs, but we refuse such images ourselves, at a lower size.
    warnings.filterwarnings("ignore", message="Image size .* exceeds limit", module="PIL")
    _reuse_freed_memory()


def usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def start_module(
    name: str, arguments: Iterable[object], variables: dict[str, str], **streams: Any
) -> "subprocess.Popen[bytes]":
    """Run a module in a child process with our import path and environment, plus `variables`."""
    search_path = os.pathsep.join(map(os.path.abspath, [str(Path(__file__).parents[1]), *sys.path]))
    return subprocess.Popen(
        [sys.executable, "-m", name, *map(str, arguments)],
        env=os.environ | variables | {"PYTHONPATH": search_path},
        cwd="/",  # Otherwise `-m` would import from the user's folder.
        start_new_session=True,  # Ctrl-C reaches only the parent, which may still need the child.
        **streams,
    )


@contextlib.contextmanager
def hidden_module(name: str) -> Iterator[None]:
    """Make importing a module fail within the context, as if it were not installed."""
    modules: dict[str, Any] = sys.modules
    loaded = {name: modules[name]} if name in modules else {}
    modules[name] = None
    try:
        yield
    finally:
        del modules[name]
        modules.update(loaded)


def _reuse_freed_memory() -> None:
    """Make glibc keep freed memory, since new pages would cost a tenth of each frame's time.

    glibc holds on to twice as much free memory as the largest block that it has seen freed.
    """
    bytes(FRAME_MEMORY)


class _Limit:
    """Limits the process-wide thread pools to one thread, until the last caller has left."""

    def __init__(self) -> None:
        self._lock, self._callers = threading.Lock(), 0
        self._undo = contextlib.ExitStack()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keep OpenCV and BLAS single-threaded within the context, then restore their settings."""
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
