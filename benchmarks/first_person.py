"""The time that `sal-ros run` takes for video: `python -m benchmarks.first_person DATA`.

Each figure is of a whole command, from the start of its process to its report.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.command import run_command
from benchmarks.tables import print_rows
from sal_ros.io.results.files import read_frame_lines

OPTIONS = ("--learned", "--no-learned")


def times_its_length(clip: Path, option: str) -> float:
    """Return the command's time, divided by the clip's length."""
    with tempfile.TemporaryDirectory() as folder:
        usage = run_command("run", clip, "--out", folder, option)
        first, second, *_, last = (line["stamp_ns"] for line in read_frame_lines(Path(folder)))
    return usage.seconds * 1e9 / (last + second - 2 * first)


def main(data: Path) -> None:
    """Print a row for each first-person clip."""
    rows = (
        [clip.stem, *(f"{times_its_length(clip, option):.2f}" for option in OPTIONS)]
        for clip in sorted(data.glob("first-person/*.mp4"))
    )
    print_rows(["clip", *OPTIONS], rows)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
