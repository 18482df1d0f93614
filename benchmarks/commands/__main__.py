"""Times every `sal-ros` command on a small and a large input: `python -m benchmarks.commands`.

The large inputs need about 10 GB of disk. The rows `name` and `find` need the extra 'learned'.
"""

import argparse
import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from benchmarks.command import Usage, in_own_process, run_command
from benchmarks.commands.rows import ROWS, Row
from benchmarks.commands.sizes import LARGE, SMALL, Size
from benchmarks.tables import print_rows

NOTES = """
The map holds copies of one desk's candidates. In both sizes `name` embeds only 30 of them, as the
others' embeddings are kept already. Embedding and `models` take the same time for each further
candidate. `find` follows `name`. `review` starts, serves its page and stops. `run` is without the
pretrained networks, and takes a bag's poses from its TF. The bag repeats one walk, and the stills
repeat 50 pictures."""


class Inputs:
    """The inputs of one size in a folder. Each is made when a row first needs it."""

    def __init__(self, folder: Path, size: Size) -> None:
        self._folder, self._size = folder / "_".join(map(str, size[:4])), size
        self._folder.mkdir(parents=True, exist_ok=True)

    def __getitem__(self, name: str) -> Path:
        if not (path := self._folder / name).exists():
            if maker := next((row for row in ROWS if row.makes == name), None):
                self.measure(maker)
            else:
                in_own_process(_write, name, out := self._fresh_path(), self._size)
                out.rename(path)
        return path

    def measure(self, row: Row) -> Usage:
        """Run a row's command, and return its time and memory."""
        paths = {name: self[name] for name in re.findall(r"{(?!out)(\w+)}", row.words)}
        original, out = row.copies and self[row.copies], self._fresh_path()
        if original:
            shutil.copytree(original, out, copy_function=_copy)
        words = [word.format(out=out, **paths) for word in row.words.split()]
        usage = run_command(*words, meanwhile=_load_page if words[0] == "review" else None)
        if row.makes:
            shutil.rmtree(self._folder / row.makes, ignore_errors=True)
            out.rename(self._folder / row.makes)
        return usage

    def _fresh_path(self) -> Path:
        if (out := self._folder / "out").is_dir():
            shutil.rmtree(out)
        out.unlink(missing_ok=True)
        return out


def _write(name: str, path: Path, size: Size) -> None:
    from benchmarks.commands.inputs import WRITERS  # Its libraries would add to each peak.

    WRITERS[name](path, size)


def _copy(source: str, target: str) -> None:
    """Link the pictures and clouds, which no command changes in place, and copy the rest."""
    (os.link if source.endswith((".png", ".jpg", ".ply")) else shutil.copy)(source, target)


def _load_page(server: "subprocess.Popen[str]") -> None:
    assert server.stdout
    url = server.stdout.readline().split()[1]
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()
    server.terminate()


def table(rows: list[Row], folder: Path, sizes: dict[str, Size]) -> Iterator[list[object]]:
    """Yield the cells of each row, with the seconds, CPU seconds and peak MB for each size."""
    for row in rows:
        cells: list[object] = [row.kind, f"`{row.title}`"]
        for name, size in sizes.items():
            if row.is_small_only and name != "small":
                cells += [""] * 3
                continue
            usage = Inputs(folder, size).measure(row)
            cells += [usage.seconds, usage.cpu_seconds, round(usage.megabytes)]
        yield cells


def main() -> None:
    """Print the sizes of the inputs, and the table of the chosen rows."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", default="", help="a pattern for the rows, such as 'map export'")
    parser.add_argument("--size", choices=["small", "large"], help="only this size")
    parser.add_argument("--share", type=float, default=1, help="of the large size, such as 0.1")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs for later runs")
    given = parser.parse_args()
    sizes = {"small": SMALL, "large": LARGE.scaled(given.share)}
    sizes = {name: size for name, size in sizes.items() if given.size in (None, name)}
    rows = [row for row in ROWS if re.search(given.rows, f"{row.kind} {row.title}")]
    print_rows(
        ["input", *sizes],
        ([kind, *(size.describe()[kind] for size in sizes.values())] for kind in SMALL.describe()),
    )
    with contextlib.ExitStack() as stack:
        folder = given.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        columns = [each for name in sizes for each in (f"{name}: s", "CPU s", "peak MB")]
        print_rows(["input", "command", *columns], table(rows, folder.absolute(), sizes))
    print(NOTES)


if __name__ == "__main__":
    main()
