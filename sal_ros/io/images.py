"""Image files, and depth units."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.frame import MOST_PIXELS, check_image_size

MILLIMETRE = 0.001
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".webp"}
LARGEST_FILE = 8 * MOST_PIXELS  # bytes
# We refuse such images ourselves, at a lower size.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "PPM", "WEBP")
_JPEG_END = b"\xff\xd9"


def decode_image(encoded: bytes, origin: object, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    """Pillow reads the header first, because OpenCV would allocate whatever size it claims."""
    damaged = DamagedFrameError(f"{origin} is damaged or is not an image. Replace or remove it.")
    try:
        with PIL.Image.open(io.BytesIO(encoded), formats=_FORMATS) as header:
            check_image_size(*header.size)
            if (header.format, header.mode, flags) == ("TIFF", "I", cv2.IMREAD_UNCHANGED):
                return np.array(header)  # OpenCV 4.5 takes 32-bit integers for floats.
            if header.format == "JPEG" and not encoded.endswith(_JPEG_END):
                header.load()  # OpenCV 4.5 would fill in with grey what is cut off.
            else:
                header.verify()
        image = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags)
    except (InputError, PIL.Image.DecompressionBombError) as error:
        raise DamagedFrameError(
            f"{origin} is above the limit of {MOST_PIXELS:,} pixels. Shrink it."
        ) from error
    except Exception as error:  # Pillow's plug-ins raise many kinds.
        raise damaged from error
    if image is None:
        raise damaged
    return image


def read_image(path: Path, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise DamagedFrameError(
                f"{path} is above the limit of {LARGEST_FILE:,} bytes. Shrink it."
            )
        return decode_image(path.read_bytes(), path, flags)
    except OSError as error:
        raise DamagedFrameError(f"Cannot read {path}: {error.strerror}. Check the file.") from error


def read_color(path: Path) -> np.ndarray:
    return cv2.cvtColor(read_image(path, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def read_mask(path: Path) -> np.ndarray:
    """True where the image is bright, or where it is 1 if it has only zeros and ones."""
    grey = read_image(path, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)
    return grey > grey.max() / 2


def encode_image(image: np.ndarray, suffix: str = ".png") -> bytes:
    """One channel or RGB; int32 as TIFF. Write the bytes yourself: `imwrite` hides a full disk."""
    if image.dtype == np.int32:  # OpenCV 4.5 would clip it to 8 bits.
        PIL.Image.fromarray(image).save(file := io.BytesIO(), "TIFF", compression="tiff_lzw")
        return file.getvalue()
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, image)[1].tobytes()


def depth_in_metres(raw: np.ndarray, depth_scale: float = 0.0) -> np.ndarray:
    """Float32 metres. Without `depth_scale`, 16-bit units are millimetres and floats are metres."""
    if raw.ndim != 2 or not (raw.dtype == np.uint16 or raw.dtype.kind == "f"):
        channels = 1 if raw.ndim == 2 else raw.shape[2]
        raise InputError(
            f"The depth image has {channels} channel(s) of {raw.dtype}, which is a picture of "
            "depth. Give the measurements: one channel of 16-bit integers or of floats."
        )
    if raw.dtype.kind == "f":
        with np.errstate(all="ignore"):  # Infinity and NaN mean "none" here.
            return raw.astype(np.float32) * np.float32(depth_scale or 1)
    metres = raw * np.float32(depth_scale or MILLIMETRE)
    metres[raw == np.iinfo(np.uint16).max] = 0  # Some drivers' way to say "too far".
    return metres


def depth_for_storage(metres: np.ndarray) -> np.ndarray:
    """Uint16 millimetres if that loses nothing; otherwise the floats as they are."""
    known = np.nan_to_num(metres)
    millimetres = np.clip(np.rint(known / MILLIMETRE), 0, 65534).astype(np.uint16)
    return (
        millimetres
        if np.abs(depth_in_metres(millimetres) - known).max() < 0.01 * MILLIMETRE
        else metres
    )
