"""Time stamps in lists and file names, and pairing files by them."""

import re
from decimal import Decimal
from pathlib import Path

from sal_ros.io.folders.file_source import FrameFiles
from sal_ros.io.pairing import Pairer

_UNIX_TIME = re.compile(
    r"(?<![0-9])(1[0-9]{9})(?:\.([0-9]{1,9})|([0-9]{3}|[0-9]{6}|[0-9]{9}))(?![0-9])"
)


def nanoseconds(seconds: str) -> int:
    """Exactly: a float holds a Unix time only to a fifth of a microsecond."""
    return int(Decimal(seconds) * 10**9)


def stamp_in_name(file: Path) -> int | None:
    """A Unix time in seconds with decimals, or in milli-, micro- or nanoseconds."""
    found = _UNIX_TIME.search(file.stem)
    return nanoseconds(f"{found[1]}.{found[2] or found[3]}") if found else None


def pair_by_time(colors: dict[int, Path], depths: dict[int, Path]) -> list[FrameFiles]:
    """By the rule for messages. With depth at hand, a colour image that finds none is left out."""
    pairer: Pairer[tuple[int, Path]] = Pairer(wants_depth=bool(depths))
    pairs = []
    for stamp in sorted(colors.keys() | depths.keys()):
        for stream, files in [(pairer.color, colors), (pairer.depth, depths)]:
            if stamp in files:
                stream.add(stamp, (stamp, files[stamp]))
        pairs += pairer.pairs()
    pairs += pairer.pairs(final=True)
    return [
        FrameFiles(color, depth[1] if depth else None, stamp) for (stamp, color), depth in pairs
    ]
