"""A record of the files that we wrote, so that nothing else is ever replaced or removed.

The record is a journal of names and SHA-256 digests. An entry is made before its file, and a file
appears whole, so the record holds whenever the program is killed. A file is ours only while its
content is on record and no symbolic link leads to it.
"""

import contextlib
import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from sal_ros.errors import InputError
from sal_ros.io.results.files import read_lines

STATE = ".sal_ros"  # in an output folder: the records, the lock, and what is not ready yet
_PARTIAL = "partial_"
_GROWING = "growing"  # in place of a digest, while lines are being appended


class OwnedFiles:
    """One command's files in a folder, by their relative names. Hold the lock to change them."""

    def __init__(
        self, folder: Path, kind: str, unrecorded: Callable[[Path], Iterable[str]] | None = None
    ) -> None:
        """`unrecorded` names our files in a folder of version 0.1.0, which kept no record."""
        self.folder, self.record = folder, folder / STATE / f"{kind}.jsonl"
        self._digests: dict[str, set[str]] = {}
        self._growing: dict[str, Any] = {}  # the running hashes
        self._unsynced: set[str] = set()
        for entry in read_lines(self.record):
            self._remember(*entry)
        if unrecorded and not self.record.exists():
            for name in filter(self._is_plain_file, unrecorded(folder)):
                self._remember(name, _digest_of(folder / name))

    def __contains__(self, name: str) -> bool:
        """Whether we wrote it, whatever has become of it."""
        return name in self._digests

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def present(self) -> list[str]:
        """What we wrote and is still there in some form."""
        return [name for name in self._digests if os.path.lexists(self.folder / name)]

    def owns(self, name: str) -> bool:
        digests = self._digests.get(name, set())
        return (
            bool(digests)
            and self._is_plain_file(name)
            and (_GROWING in digests or _digest_of(self.folder / name) in digests)
        )

    def check(self, name: str, replacement: bytes | None = None) -> None:
        """Refuse a name under which writing would harm somebody else's file."""
        path = self.folder / name
        if obstacle := self._obstacle(name):
            raise not_ours(obstacle)
        if not os.path.lexists(path) or self.owns(name):
            return
        if not (replacement and self._is_plain_file(name) and path.read_bytes() == replacement):
            raise not_ours(path, was_ours=name in self)

    def write(self, name: str, content: bytes, is_final: bool = False) -> None:
        """A final file is on record on disk only, since a long run has very many."""
        self.check(name, content)
        with self.partial_file() as partial:
            partial.write_bytes(content)
            self._install(name, partial, hashlib.sha256(content).hexdigest())
        if is_final:
            del self._digests[name]
        else:
            self._unsynced.add(name)

    def commit(self, name: str, content: bytes) -> None:
        """Write it so that it outlasts a power cut, as does all before it but final files."""
        self.check(name, content)
        files = [self.folder / each for each in self._unsynced if each in self._digests]
        with self.partial_file() as partial:
            partial.write_bytes(content)
            self._note(name, digest := hashlib.sha256(content).hexdigest())
            folders = {each for file in files for each in (file.parent, file.parent.parent)}
            for path in [partial, self.record, *files, *(folders - {self.folder.parent})]:
                _sync(path)
            partial.replace(self.folder / name)
        _sync(self.folder)
        self._digests[name], self._unsynced = {digest}, set()

    def adopt(self, source: Path, contents: dict[str, bytes]) -> None:
        """Another result's files, as hard links where those can be made."""
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        with self.record.open("ab") as record:
            record.write(b"".join(_entry(*each) for each in digests.items()))
        self._digests |= {name: {digest} for name, digest in digests.items()}
        for folder in {os.path.dirname(name) for name in contents}:
            os.makedirs(f"{self.folder}/{folder}", exist_ok=True)  # Path takes far longer.
        for name, content in contents.items():
            try:
                os.link(f"{source}/{name}", f"{self.folder}/{name}")
            except OSError:
                self.write(name, content)

    def move_in(self, name: str, partial: Path) -> None:
        self.check(name)
        self._install(name, partial, _digest_of(partial))

    def append(self, name: str, content: bytes) -> None:
        """To a file that this object began. Any content counts as ours until `seal`."""
        if _GROWING not in self._digests.get(name, ()):
            self.check(name)
            self._note(name, _GROWING)
        running = self._growing.setdefault(name, hashlib.sha256())
        with (self.folder / name).open("ab", buffering=0) as file:
            while content:  # A disk that fills up takes a part, and the hash has to match it.
                count = file.write(content)
                running.update(content[:count])
                content = content[count:]

    def seal(self) -> None:
        for name, running in self._growing.items():
            self._note(name, running.hexdigest())

    def remove(self, name: str) -> None:
        """Unless it is no longer ours. Folders that this leaves empty go too."""
        if self.owns(name):
            self.keep_record()
            (self.folder / name).unlink()
        self._digests.pop(name, None)
        if not self._obstacle(name):
            for parent in Path(name).parents[:-1]:
                remove_if_empty(self.folder / parent)

    def keep_record(self) -> None:
        """Put on disk what was inferred about a folder without a record."""
        if not self.record.exists():
            entries = (_entry(name, each) for name in self._digests for each in self._digests[name])
            replace_atomically(self.record, b"".join(entries), self.folder)

    def partial_file(self, suffix: str = "") -> contextlib.AbstractContextManager[Path]:
        return _partial_file(self.folder, suffix)

    def _install(self, name: str, partial: Path, digest: str) -> None:
        self._note(name, digest)
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        partial.replace(self.folder / name)
        self._digests[name] = {digest}

    def _note(self, name: str, digest: str) -> None:
        self.keep_record()
        with self.record.open("ab") as record:
            record.write(_entry(name, digest))
        self._remember(name, digest)

    def _remember(self, name: str, digest: str) -> None:
        self._digests[name] = self._digests.get(name, set()) - {_GROWING} | {digest}

    def _is_plain_file(self, name: str) -> bool:
        path = self.folder / name
        return not self._obstacle(name) and path.is_file() and not path.is_symlink()

    def _obstacle(self, name: str) -> Path | None:
        """What keeps a name from being a place inside the folder."""
        if Path(name).is_absolute() or ".." in Path(name).parts:
            return self.folder / name
        parents = (self.folder / parent for parent in Path(name).parents[:-1])
        return next((path for path in parents if path.is_symlink() or path.is_file()), None)


def not_ours(path: Path, was_ours: bool = False) -> InputError:
    cause = "was changed after sal_ros wrote it" if was_ours else "was not written by sal_ros"
    return InputError(f"{path} {cause}. Move it away, or choose another folder.")


def replace_atomically(path: Path, content: bytes, output_folder: Path) -> None:
    with _partial_file(output_folder) as partial:
        partial.write_bytes(content)
        partial.replace(path)


def remove_partial_files(folder: Path) -> None:
    """Those of a killed run. Hold the lock alone."""
    for file in (folder / STATE).glob(f"{_PARTIAL}*"):
        file.unlink()


def remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):  # It stays if the user has put something in.
        folder.rmdir()


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Free some space or choose another folder."
        ) from error


@contextlib.contextmanager
def _partial_file(folder: Path, suffix: str = "") -> Iterator[Path]:
    (folder / STATE).mkdir(parents=True, exist_ok=True)
    path = folder / STATE / f"{_PARTIAL}{uuid.uuid4().hex}{suffix}"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):  # The user has removed it.
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _entry(name: str, digest: str) -> bytes:
    """It begins a line, so that an entry which a full disk cut short spoils no other."""
    return b"\n" + json.dumps([name, digest]).encode()


def _digest_of(path: Path) -> str:
    running = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            running.update(block)
    return running.hexdigest()
