"""Caches compiled kernels on disk. This is the only module that uses Numba's private API.

Numba's own cache compiles afresh for each install and `colcon build`, which takes a minute where
loading takes a second. It also runs stale code after an edit to a callee in another file.
"""

import contextlib
import fcntl
import functools
import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sal_ros.libraries import hidden_module
from sal_ros.runtime import installation

# Numba dies on importing a `coverage` older than 7.6.1, such as the one that comes with colcon.
with hidden_module("coverage"):
    import numba
    from numba.core import caching, codegen

logger = logging.getLogger(__name__)
cache_folders: set[Path] = set()  # the cache folders of the modules imported so far

_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(r"^from (sal_ros\.[\w.]+) import", re.MULTILINE)


def jit_with_cache(function: Any, options: dict[str, Any]) -> Any:
    """Return a Numba dispatcher for `function` that uses this module's cache."""
    dispatcher: Any = numba.njit(**options)(function)
    dispatcher._cache = _Caches(function, dispatcher.targetctx.codegen().magic_tuple())
    return dispatcher


def has_cache() -> bool:
    """Return whether a writable cache folder exists."""
    return bool(_cache_root())


def is_cached(dispatcher: Any) -> bool:
    """Return whether a kernel is in the cache for at least one signature."""
    return any(map(os.path.exists, dispatcher._cache.index_files))


@contextlib.contextmanager
def claim(name: str, waits: bool = True) -> Iterator[bool]:
    """Take a named lock among all processes that share the cache, and yield whether it is held."""
    root = _cache_root()
    assert root
    (root / "locks").mkdir(exist_ok=True)
    with (root / "locks" / name).open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB * (not waits))
        except OSError:  # Some clusters' file systems have no locks.
            yield waits
        else:
            yield True


@functools.cache
def _cache_root() -> Path | None:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return _if_writable(Path(chosen, "sal_ros"))
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return _if_writable(Path(user_cache, "sal_ros")) or _private_temporary_folder()


def _private_temporary_folder() -> Path | None:
    """Return a cache folder for a user without a home. Its code is run, so it must be private."""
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
    return _digest(numba.__version__ + source + imported)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class _ByContent:
    """A Numba cache locator with a fixed folder. Numba's own goes by one file's path and age."""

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

        def rebuild(self, context: Any, payload: Any) -> Any:
            """Load a kernel, but keep its intermediate code packed until a compiler needs it."""
            compiled, (_, _, (_, bitcode)) = super().rebuild(context, payload), payload[0]
            compiled.library._shared_module = None
            compiled.library._get_module_for_linking = functools.cache(
                lambda: codegen.ll.parse_bitcode(bitcode)
            )
            return compiled

    class Cache(caching.FunctionCache):
        _impl_class = Store

    return Cache


class _Caches(caching.NullCache):
    """A kernel cache that reads the colcon build's copy first, and then uses the user's cache."""

    def __init__(self, function: Any, processor: tuple[str, ...]) -> None:
        # Each type of processor has its own folders, so that `is_cached` need not read any file.
        version = _digest(_fingerprint(function.__module__) + str(processor))
        name = f"{function.__module__}-{version}"
        self._installed = _cache_class(installation.KERNELS / name)(function)
        self._own = caching.NullCache()
        if root := _cache_root():
            self._own = _cache_class(root / name)(function)
            cache_folders.add(root / name)
        caches: list[Any] = [self._installed, *[self._own] * bool(root)]
        self.index_files = [each._cache_file._index_path for each in caches]

    def load_overload(self, *key: Any) -> Any:
        compiled = self._installed.load_overload(*key) or self._own.load_overload(*key)
        if compiled is None:
            warn_of_compiling()
        return compiled

    def save_overload(self, *entry: Any) -> None:
        # Without the lock, two processes could pick the same file name. A full disk is ignored.
        if has_cache():
            with contextlib.suppress(OSError), claim("saving"):
                self._own.save_overload(*entry)


@functools.cache  # The warning is logged only once.
def warn_of_compiling() -> None:
    """Log a warning that kernels are being compiled, and whether the result will be cached."""
    outlook = (
        "Later runs use the cache."
        if _cache_root()
        else "No cache folder is writable: set NUMBA_CACHE_DIR to keep the result."
    )
    logger.warning("Compiling the kernels. %s", outlook)
