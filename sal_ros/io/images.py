"""Reads and encodes image files, and converts depth images to and from metres."""

import io
import re
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.TiffImagePlugin

from sal_ros.data.depth_image import refuse_normalised
from sal_ros.data.frame import MOST_PIXELS, SHORTEST_SIDE, check_image_size
from sal_ros.errors import DamagedFrameError, InputError, raise_if_out_of_memory
from sal_ros.io.geometry.depth_unit import MILLIMETRE

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".webp"}
DEPTH_SUFFIXES = IMAGE_SUFFIXES | {".npy"}
LARGEST_FILE = 8 * MOST_PIXELS  # bytes
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "PPM", "WEBP")
_JPEG_END = b"\xff\xd9"
_LONE_EXR_CHANNEL = re.compile(rb"(?<=channels\0chlist\0\x13\0\0\0)[A-Z]")


def decode_image(encoded: bytes, origin: object, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    """Decode an image with OpenCV's `flags`. `origin` names the image in error messages.

    Pillow reads the header first, because OpenCV would allocate whatever size the header claims.
    """
    damaged = DamagedFrameError(f"{origin} is damaged or is not an image. Replace or remove it.")
    try:
        if size := _size_of_double_tiff(encoded):
            check_image_size(*size)
        else:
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
        raise_if_out_of_memory(error)
        raise damaged from error
    if image is None:
        raise damaged
    return image


def _size_of_double_tiff(encoded: bytes) -> tuple[int, int] | None:
    """Return the width and height of a TIFF of 64-bit floats, which Pillow does not open."""
    if not encoded.startswith((b"II*\0", b"MM\0*")):
        return None
    tags, file = PIL.TiffImagePlugin.ImageFileDirectory_v2(encoded[:8]), io.BytesIO(encoded)
    file.seek(tags.next)
    tags.load(file)
    if tags.get(PIL.TiffImagePlugin.BITSPERSAMPLE) != (64,):
        return None
    return tags[PIL.TiffImagePlugin.IMAGEWIDTH], tags[PIL.TiffImagePlugin.IMAGELENGTH]


def read_bytes(path: Path) -> bytes:
    """Return the content of one of a frame's files, unless it is too large for an image."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise DamagedFrameError(
                f"{path} is above the limit of {LARGEST_FILE:,} bytes. Shrink it."
            )
        return path.read_bytes()
    except OSError as error:
        raise DamagedFrameError(f"Cannot read {path}: {error.strerror}. Check the file.") from error


def read_image(path: Path, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    """Read an image file with OpenCV's `flags`. Colour channels come in BGR order."""
    return decode_image(read_bytes(path), path, flags)


def read_color(path: Path, upright: bool = True) -> np.ndarray:
    """Read an image as RGB, turned as its EXIF tag says if `upright`."""
    return decode_color(read_bytes(path), path, upright)


def decode_color(encoded: bytes, origin: object, upright: bool = True) -> np.ndarray:
    """Decode an image to RGB, turned as its EXIF tag says if `upright`."""
    flags = cv2.IMREAD_COLOR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    return cv2.cvtColor(decode_image(encoded, origin, flags), cv2.COLOR_BGR2RGB)


def decode_exr(encoded: bytes, origin: object) -> np.ndarray:
    """Decode the only channel of an OpenEXR image, or its red one, to float32."""
    import av  # OpenCV's builds lack OpenEXR, or have it switched off.

    decoder = av.CodecContext.create("exr", "r")
    decoder.options, decoder.thread_count = {"max_pixels": str(MOST_PIXELS)}, 1
    try:
        # FFmpeg reads a lone channel only under the name Y.
        (frame,) = decoder.decode(av.Packet(_LONE_EXR_CHANNEL.sub(b"Y", encoded, count=1)))
    except (av.FFmpegError, ValueError) as error:
        raise_if_out_of_memory(error)
        raise DamagedFrameError(
            f"{origin} is damaged or is not an OpenEXR image. Replace or remove it."
        ) from error
    channel = frame.format.components[0]
    plane = frame.planes[channel.plane]
    rows = np.frombuffer(bytes(plane), f"f{channel.bits // 8}").reshape(frame.height, -1)
    return rows[:, : frame.width].astype(np.float32)


def read_array(path: Path, most_values: int = MOST_PIXELS) -> np.ndarray:
    """Read a `.npy` file of numbers, dropping axes of length 1.

    The file is memory-mapped first, so that a size which the header only claims is not allocated.
    """
    try:
        array = np.lib.format.open_memmap(path, "r")
    except Exception as error:  # NumPy's header parser raises many kinds.
        raise_if_out_of_memory(error)
        raise DamagedFrameError(
            f"{path} is damaged or holds no plain array. Save it again with numpy.save."
        ) from error
    if array.size > most_values or array.dtype.kind not in "uif":
        raise DamagedFrameError(
            f"{path} holds {array.size:,} values of {array.dtype}. "
            f"Give at most {most_values:,} numbers."
        )
    return np.array(array, array.dtype.newbyteorder("=")).squeeze()


def read_depth(path: Path) -> np.ndarray:
    """Read a depth image or `.npy` array in the file's own type and unit."""
    return read_array(path) if path.suffix.lower() == ".npy" else read_image(path)


def holds_measurements(path: Path) -> bool:
    """Return whether a file has one channel of more than 8 bits, as depth has and photos don't."""
    try:
        if path.suffix.lower() == ".npy":
            array = read_array(path)
            return array.ndim == 2 and min(array.shape) >= SHORTEST_SIDE and array.itemsize > 1
        with PIL.Image.open(path, formats=_FORMATS) as header:
            return header.mode.startswith(("I", "F"))
    except PIL.UnidentifiedImageError:
        return path.suffix.lower() in (".tif", ".tiff")  # Pillow knows no 16- or 64-bit floats.
    except Exception:  # Reading the frame will report what is wrong.
        return False


def read_mask(path: Path) -> np.ndarray:
    """Read a mask that is true where the image exceeds half of its brightest value."""
    grey = read_image(path, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)
    return grey > grey.max() / 2


def encode_image(image: np.ndarray, suffix: str = ".png") -> bytes:
    """Encode an RGB or one-channel image in the format of `suffix`, or as TIFF if it is int32.

    The caller writes the bytes, because `cv2.imwrite` does not report a full disk.
    """
    if image.dtype == np.int32:  # OpenCV 4.5 would clip it to 8 bits.
        PIL.Image.fromarray(image).save(file := io.BytesIO(), "TIFF", compression="tiff_lzw")
        return file.getvalue()
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, image)[1].tobytes()


def depth_in_metres(raw: np.ndarray, depth_scale: float = 0.0) -> np.ndarray:
    """Convert raw depth to float32 metres, with `depth_scale` metres per unit.

    Without `depth_scale`, integers are millimetres and floats are metres.
    """
    if raw.ndim != 2 or raw.itemsize == 1:
        channels = raw.shape[2] if raw.ndim > 2 else 1
        raise InputError(
            f"The depth image has {channels} channel(s) of {raw.dtype}, which is a picture of "
            "depth and not metric. Give the measurements: one channel of 16-bit integers or floats."
        )
    refuse_normalised(raw)
    if raw.dtype.kind == "f":
        with np.errstate(all="ignore"):  # Infinity and NaN mean "no measurement" here.
            return raw.astype(np.float32) * np.float32(depth_scale or 1)
    metres = np.multiply(raw, np.float32(depth_scale or MILLIMETRE), dtype=np.float32)
    metres[raw == np.iinfo(np.uint16).max] = 0  # Some drivers mark "too far" with this value.
    return metres


def depth_for_storage(metres: np.ndarray) -> np.ndarray:
    """Return the depth as uint16 millimetres if that loses nothing, and otherwise unchanged."""
    known = np.nan_to_num(metres)
    millimetres = np.clip(np.rint(known / MILLIMETRE), 0, 65534).astype(np.uint16)
    return (
        millimetres
        if np.abs(depth_in_metres(millimetres) - known).max() < 0.01 * MILLIMETRE
        else metres
    )
