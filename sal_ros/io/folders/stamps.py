"""Reads time stamps from lists and file names, and pairs files by them."""

import re
from decimal import Decimal
from pathlib import Path

from sal_ros.io.folders.layout import FrameFiles
from sal_ros.io.folders.listing import number_in
from sal_ros.io.messages.pairing import Pairer
from sal_ros.io.text_files import is_number

LATEST_STAMP = 2**32  # seconds
_UNIX_TIME = re.compile(
    r"(?<![0-9])(1[0-9]{9})(?:\.([0-9]{1,9})|([0-9]{3}|[0-9]{6}|[0-9]{9}))(?![0-9])"
)


def stamp_of(text: str) -> int | None:
    """Convert a text of seconds, or a Unix time in ms, µs or ns, to ns. Return None for others."""
    if found := _UNIX_TIME.fullmatch(text):
        text = f"{found[1]}.{found[2] or found[3]}"
    # A float holds a Unix time only to a fifth of a microsecond.
    return (
        int(Decimal(text) * 10**9) if is_number(text) and 0 <= float(text) < LATEST_STAMP else None
    )


def stamp_in_name(file: Path) -> int | None:
    """Return the Unix time in a file's name in ns, or None.

    The name may have seconds with decimals, or milli-, micro- or nanoseconds.
    """
    found = _UNIX_TIME.search(file.stem)
    return stamp_of(found[0]) if found else None


def seconds_in_name(file: Path) -> int | None:
    """Read a name's last number as seconds if it has decimals, as in 12.05.png, and return ns."""
    number = str(number_in(file.stem))
    return stamp_of(number) if "." in number else None


def pair_by_time(colors: dict[int, Path], depths: dict[int, Path]) -> list[FrameFiles]:
    """Pair colour and depth files, keyed by their stamps in ns, as messages are paired.

    If there is any depth, a colour image that finds no partner is left out.
    """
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
