"""Records the files that sal_ros wrote, so that no other file is ever replaced or removed.

The record is a journal of names and SHA-256 digests. An entry is made before its file, and a file
appears whole, so the record holds whenever the program is killed. A file is ours only while its
content is on record and no symbolic link leads to it.

What is done for each file uses plain strings as paths, since pathlib takes longer than the writing.
"""

import contextlib
import hashlib
import json
import os
import stat
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from sal_ros.errors import InputError
from sal_ros.io.results.files import read_lines

STATE = ".sal_ros"  # an output folder's sub-folder for records, the lock and unfinished files
_PARTIAL = "partial_"
_GROWING = "growing"  # stands in for a file's digest while it is appended to or changed in place


class OwnedFiles:
    """The files that one command wrote in a folder, by their relative names.

    The caller must hold the folder's lock to change them.
    """

    def __init__(
        self, folder: Path, kind: str, unrecorded: Callable[[Path], Iterable[str]] | None = None
    ) -> None:
        """Read the record of this `kind` in the folder.

        `unrecorded` lists our files in a folder of version 0.1.0, which kept no record.
        """
        self.folder, self.record = folder, _record_of(folder, kind)
        self._digests: dict[str, tuple[str, ...]] = {}
        self._growing: dict[str, Any] = {}  # the running hash of each file that is appended to
        self._unsynced: set[str] = set()
        for entry in read_lines(self.record):
            self._remember(*entry)
        if unrecorded and not self.record.exists():
            for name in filter(self._is_plain_file, unrecorded(folder)):
                self._remember(name, _digest_of(folder / name))

    def __contains__(self, name: str) -> bool:
        """Return whether we wrote a file of this name, even if it has changed or gone since."""
        return name in self._digests

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def present(self) -> list[str]:
        """Return the names that we wrote and that still exist, changed or not."""
        return [name for name in self._digests if os.path.lexists(f"{self.folder}/{name}")]

    def owns(self, name: str) -> bool:
        """Return whether a file is a plain file that still has the content that we wrote."""
        digests = self._digests.get(name, ())
        return (
            bool(digests)
            and self._is_plain_file(name)
            and (_GROWING in digests or _digest_of(self.folder / name) in digests)
        )

    def check(self, name: str, replacement: bytes | None = None) -> None:
        """Refuse a name under which writing would harm somebody else's file."""
        if obstacle := self._obstacle(name):
            raise not_ours(obstacle)
        if not os.path.lexists(f"{self.folder}/{name}") or self.owns(name):
            return
        if not (replacement and self._holds(name, replacement)):
            raise not_ours(self.folder / name, was_ours=name in self)

    def write(self, name: str, content: bytes, is_final: bool = False) -> None:
        """Write a file atomically, unless that would harm somebody else's file.

        Set `is_final` for a file that is not touched again. It is then recorded on disk only, since
        a long run has very many.
        """
        digest = hashlib.sha256(content).hexdigest()
        if self._digests.get(name) == (digest,) and self._holds(name, content):
            self.keep_record()
            return
        self.check(name, content)
        with self.partial_file() as partial:
            partial.write_bytes(content)
            self._install(name, partial, digest)
        if is_final:
            del self._digests[name]
        else:
            self._unsynced.add(name)

    def commit(self, name: str, content: bytes) -> None:
        """Write a file so that it survives a power cut, as do the earlier ones but final files."""
        self.check(name, content)
        names = [each for each in self._unsynced if each in self._digests]
        with self.partial_file() as partial:
            partial.write_bytes(content)
            self._note(name, digest := hashlib.sha256(content).hexdigest())
            parents = {*map(os.path.dirname, names)}
            folders = parents.union(map(os.path.dirname, parents))
            _sync(partial)
            _sync(self.record)
            for each in [*names, *folders]:
                _sync(f"{self.folder}/{each}")
            partial.replace(self.folder / name)
        _sync(self.folder)
        self._digests[name], self._unsynced = (digest,), set()

    def adopt(self, source: Path, contents: dict[str, bytes]) -> None:
        """Take over files from the result `source`, as hard links or else by writing `contents`."""
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        with self.record.open("ab") as record:
            record.write(b"".join(_entry(*each) for each in digests.items()))
        self._digests |= {name: (digest,) for name, digest in digests.items()}
        for folder in {os.path.dirname(name) for name in contents}:
            os.makedirs(f"{self.folder}/{folder}", exist_ok=True)
        for name, content in contents.items():
            try:
                os.link(f"{source}/{name}", f"{self.folder}/{name}")
            except OSError:
                self.write(name, content)

    def move_in(self, name: str, partial: Path) -> None:
        """Give a finished `partial_file` its name, and record it as ours."""
        self.check(name)
        self._install(name, partial, _digest_of(partial))

    def append(self, name: str, content: bytes) -> None:
        """Append to a file that this object began. Any content counts as ours until `seal`."""
        if _GROWING not in self._digests.get(name, ()):
            self.check(name)
            self._note(name, _GROWING)
        running = self._growing.setdefault(name, hashlib.sha256())
        with (self.folder / name).open("ab", buffering=0) as file:
            while content:  # A disk that fills up takes only a part, and the hash must match it.
                count = file.write(content)
                running.update(content[:count])
                content = content[count:]

    def seal(self) -> None:
        """Record the digests of the appended files, so that later edits are noticed."""
        for name, running in self._growing.items():
            self._note(name, running.hexdigest())

    def begin_changes(self, name: str, partial: Path | None = None) -> None:
        """Record a file that is changed in place. Any content counts as ours until `end_changes`.

        A finished `partial_file` becomes its first content, in a way that survives a power cut.
        """
        self.check(name)
        if _GROWING not in self._digests.get(name, ()):
            self._note(name, _GROWING)
            _sync(self.record)
        if partial:
            _sync(partial)
            partial.replace(self.folder / name)
            _sync(self.folder)

    def end_changes(self, name: str) -> None:
        """Record the digest of a file that was changed in place, so that edits are noticed."""
        self._note(name, _digest_of(self.folder / name))

    def remove(self, name: str) -> None:
        """Delete a file if it is still ours, and any folders that this leaves empty."""
        if self.owns(name):
            self.keep_record()
            (self.folder / name).unlink()
        self._digests.pop(name, None)
        if not self._obstacle(name):
            for parent in Path(name).parents[:-1]:
                remove_if_empty(self.folder / parent)

    def keep_record(self) -> None:
        """Write the record, if there is none yet, with the files that were inferred to be ours."""
        if not self.record.exists():
            entries = (_entry(name, each) for name in self._digests for each in self._digests[name])
            replace_atomically(self.record, b"".join(entries), self.folder)

    def partial_file(self, suffix: str = "") -> contextlib.AbstractContextManager[Path]:
        """Return a context with a temporary path in the folder, whose file is deleted at exit."""
        return _partial_file(self.folder, suffix)

    def _install(self, name: str, partial: Path, digest: str) -> None:
        self._note(name, digest)
        if not os.path.isdir(parent := os.path.dirname(path := f"{self.folder}/{name}")):
            os.makedirs(parent, exist_ok=True)
        partial.replace(path)
        self._digests[name] = (digest,)

    def _note(self, name: str, digest: str) -> None:
        self.keep_record()
        with open(self.record, "ab") as record:
            record.write(_entry(name, digest))
        self._remember(name, digest)

    def _remember(self, name: str, digest: str) -> None:
        earlier = (each for each in self._digests.get(name, ()) if each not in (_GROWING, digest))
        self._digests[name] = (*earlier, digest)

    def _holds(self, name: str, content: bytes) -> bool:
        return self._is_plain_file(name) and (self.folder / name).read_bytes() == content

    def _is_plain_file(self, name: str) -> bool:
        path = f"{self.folder}/{name}"
        return not self._obstacle(name) and os.path.isfile(path) and not os.path.islink(path)

    def _obstacle(self, name: str) -> Path | None:
        """Return the link, file or outside path that keeps a name from lying inside the folder."""
        steps, path = name.split("/"), str(self.folder)
        if name.startswith("/") or ".." in steps:
            return self.folder / name
        for step in steps[:-1]:
            try:
                mode = os.lstat(path := f"{path}/{step}").st_mode
            except (FileNotFoundError, NotADirectoryError):
                return None
            if not stat.S_ISDIR(mode):
                return Path(path)
        return None


def is_on_record(folder: Path, kind: str, name: str) -> bool:
    """Return whether a file has a content that we wrote, without parsing a record of any length."""
    with contextlib.suppress(OSError):
        return _entry(name, _digest_of(folder / name)) in _record_of(folder, kind).read_bytes()
    return False


def not_ours(path: Path, was_ours: bool = False) -> InputError:
    """Return the error for a file that is somebody else's, or was changed after we wrote it."""
    cause = "was changed after sal_ros wrote it" if was_ours else "was not written by sal_ros"
    return InputError(f"{path} {cause}. Move it away, or choose another folder.")


def replace_atomically(
    path: Path, content: bytes, output_folder: Path, is_durable: bool = False
) -> None:
    """Replace a file in one step, through a temporary file in `output_folder`.

    If `is_durable` is set, even a power cut leaves the earlier content or the new.
    """
    with _partial_file(output_folder) as partial:
        partial.write_bytes(content)
        if is_durable:
            _sync(partial)
        partial.replace(path)


def remove_partial_files(folder: Path) -> None:
    """Delete the temporary files of a killed run. The caller must hold the exclusive lock."""
    for file in (folder / STATE).glob(f"{_PARTIAL}*"):
        file.unlink()


def remove_if_empty(folder: Path) -> None:
    """Delete a folder if it exists and is empty."""
    with contextlib.suppress(OSError):  # It stays if the user has put something in.
        folder.rmdir()


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn an `OSError` in the block into an `InputError` that names the folder and a remedy."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Free some space or choose another folder."
        ) from error


@contextlib.contextmanager
def _partial_file(folder: Path, suffix: str = "") -> Iterator[Path]:
    if not os.path.isdir(state := f"{folder}/{STATE}"):
        os.makedirs(state, exist_ok=True)
    path = Path(state, f"{_PARTIAL}{uuid.uuid4().hex}{suffix}")
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _record_of(folder: Path, kind: str) -> Path:
    return folder / STATE / f"{kind}.jsonl"


def _sync(path: Path | str) -> None:
    with contextlib.suppress(FileNotFoundError):  # The user has removed it.
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _entry(name: str, digest: str) -> bytes:
    """Encode an entry with a leading newline, so that one which is cut short spoils no other."""
    return b"\n" + json.dumps([name, digest]).encode()


def _digest_of(path: Path) -> str:
    running = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            running.update(block)
    return running.hexdigest()
