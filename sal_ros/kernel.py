"""The one decorator that compiles a loop, and where the compiled code is kept."""

import functools
import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from sal_ros import installation
from sal_ros.libraries import hidden_module

# Numba dies on importing a `coverage` older than 7.6.1, such as the one that comes with colcon.
with hidden_module("coverage"):
    import numba
    from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., Any])
Number = Any  # in a kernel: a Python or NumPy scalar, whose width Numba infers

logger = logging.getLogger(__name__)
cache_folders: set[Path] = set()  # of the modules that have been imported

_SOURCE_ROOT = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(r"^from (sal_ros\.[\w.]+) import", re.MULTILINE)
# All of fast maths but the assumption that NaN and infinity never occur.
_FAST_MATHS = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": _FAST_MATHS,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,  # Nothing calls a kernel from C, and it takes time to compile.
}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, release the GIL in it, and cache the machine code.

    Pass contiguous, writable arrays: any other kind compiles the kernel once more.
    """
    compiled: Any = numba.njit(**_OPTIONS)(function)
    compiled._cache = _Caches(function)
    return cast(Function, compiled)


@functools.cache
def _cache_root() -> Path | None:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return _if_writable(Path(chosen, "sal_ros"))
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return _if_writable(Path(user_cache, "sal_ros")) or _private_temporary_folder()


def _private_temporary_folder() -> Path | None:
    """For a user without a home. What is in it gets run, so nobody else may be able to write."""
    try:
        folder = Path(tempfile.gettempdir(), f"sal_ros-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
    except OSError:
        return None
    is_private = found.st_uid == os.getuid() and not found.st_mode & 0o077
    return _if_writable(folder) if is_private else None


def _if_writable(folder: Path) -> Path | None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


@functools.cache
def _fingerprint(module: str) -> str:
    """Hash a module's source together with all that it imports from this package."""
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    source = file.read_text(encoding="utf-8")
    imported = "".join(map(_fingerprint, _OWN_IMPORT.findall(source)))
    return hashlib.sha256((numba.__version__ + source + imported).encode()).hexdigest()[:12]


class _ByContent:
    """Tells Numba where a kernel is cached.

    Its own rule goes by one file's path and age. That misses an edit to a callee in another file,
    and compiles the same source again after each `colcon build` and for each install.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)

    def from_function(self, function: Any, source_file: str) -> "_ByContent":
        self._py_file = source_file  # for Numba's warnings
        return self

    def get_cache_path(self) -> str:
        return self._folder

    def ensure_cache_path(self) -> None:
        os.makedirs(self._folder, exist_ok=True)

    def get_source_stamp(self) -> int:
        return 0

    def get_disambiguator(self) -> str:
        return "kernel"


@functools.cache
def _cache_class(folder: Path) -> Any:
    class Store(caching.CompileResultCacheImpl):
        _locator_classes: Any = (_ByContent(folder),)

    class Cache(caching.FunctionCache):
        _impl_class = Store

    return Cache


class _Caches(caching.NullCache):
    """Reads what the colcon build has installed, and else reads and writes the user's cache."""

    def __init__(self, function: Any) -> None:
        name = f"{function.__module__}-{_fingerprint(function.__module__)}"
        self._installed = _cache_class(installation.KERNELS / name)(function)
        self._own = caching.NullCache()
        if root := _cache_root():
            self._own = _cache_class(root / name)(function)
            cache_folders.add(root / name)

    def load_overload(self, *key: Any) -> Any:
        return self._installed.load_overload(*key) or self._own.load_overload(*key)

    def save_overload(self, *entry: Any) -> None:
        self._own.save_overload(*entry)


class _CompileNotice(event.Listener):
    """Explains the wait, once. Numba raises the event only when its cache has no entry."""

    said = False

    def on_start(self, event: Any) -> None:
        if self.said or not event.data["dispatcher"].py_func.__module__.startswith("sal_ros."):
            return
        self.said = True
        outlook = (
            "Later runs use the cache."
            if _cache_root()
            else "No cache folder is writable: set NUMBA_CACHE_DIR to keep the result."
        )
        logger.warning("Compiling the kernels, which takes up to a minute. %s", outlook)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
