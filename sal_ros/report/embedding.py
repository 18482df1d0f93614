"""Embeds a result's pictures in a page, within the bytes that are left, or links to them."""

import base64
import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from sal_ros.errors import DamagedFrameError
from sal_ros.io.results.own_files import read_own_image
from sal_ros.report.pictures import data_uri, highlighted


class Format(NamedTuple):
    """The limits of one kind of picture, if there is room."""

    side: int  # pixels
    most_bytes: int
    quality: int = 78


VIEW, FRAME = Format(480, 16_000), Format(640, 40_000)
CHANGE = Format(480, 40_000, 90)  # Keyframes are small, and are shown enlarged.
_PENDING = "data:,"
_OVERHEAD = 32  # bytes of a data URI, beyond its base64


class Embedder:
    """Turns pictures into data URIs for a page that is rendered twice.

    In the first pass the pictures are only counted. After `share_out`, all shrink by one factor.
    A picture that is lost or damaged gives None.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._wanted = folder, 0
        self._share: float | None = None

    def share_out(self, room: int) -> None:
        """End the first pass, with `room` bytes left in the page."""
        self._share = min(3 / 4 * room / max(self._wanted, 1), 1)

    def view(self, view: dict[str, Any]) -> str | None:
        """Return a candidate's view, with its surroundings faded."""
        return self._file(view["image"], VIEW, view["mask"])

    def frame(self, name: str | None) -> str | None:
        """Return a whole frame that is stored with a candidate."""
        return self._file(name, FRAME) if name else None

    def change(self, rgb: np.ndarray) -> str:
        """Return a picture of a change."""
        return self._count(CHANGE) if self._share is None else self._encode(rgb, CHANGE)

    def _file(self, name: str, format: Format, mask_name: str | None = None) -> str | None:
        if self._share is None:
            return self._count(format)
        return self._read(name, format, mask_name)

    def _read(self, name: str, format: Format, mask_name: str | None) -> str | None:
        try:
            rgb = read_own_image(self._folder, name)
            if mask_name:
                mask = read_own_image(self._folder, mask_name, cv2.IMREAD_GRAYSCALE)
                rgb = highlighted(rgb, mask) if mask.shape == rgb.shape[:2] else rgb
        except DamagedFrameError:
            return None
        return self._encode(rgb, format)

    def _count(self, format: Format) -> str:
        self._wanted += format.most_bytes + _OVERHEAD
        return _PENDING

    def _encode(self, rgb: np.ndarray, format: Format) -> str:
        most_bytes = int((self._share or 0) * (format.most_bytes + _OVERHEAD)) - _OVERHEAD
        return data_uri(rgb, format.side, most_bytes, format.quality)


class PictureLinks(Embedder):
    """Gives the stored pictures addresses, for a served page that has too many to embed them."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._share = 1
        self._files: dict[str, tuple[str, Format, str | None]] = {}

    def jpeg(self, address: str) -> bytes | None:
        """Return the picture at an address that a page was given, or None if there is none."""
        uri = self._read(*self._files[address]) if address in self._files else None
        return base64.b64decode(uri.partition(",")[2]) if uri else None

    def _file(self, name: str, format: Format, mask_name: str | None = None) -> str:
        file = name, format, mask_name
        address = f"pictures/{hashlib.sha256(ascii(file).encode()).hexdigest()[:24]}"
        self._files[address] = file
        return address
