"""Reads calibration files as ROS, OpenCV, Open3D, Kalibr and people write them.

Every kind of file is first read into nested mappings. One table of key names then serves them all.
"""

import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from sal_ros.errors import InputError
from sal_ros.geometry.camera import Camera
from sal_ros.io.geometry.calibration import Calibration, camera_of_matrices, is_transposed
from sal_ros.io.images import read_array
from sal_ros.io.text_files import (
    LARGEST_YAML,
    is_number,
    parse_yaml,
    read_json,
    read_table,
    read_text,
)

# These patterns match each field's keys, once those are in lower case and without punctuation.
_KEYS = {
    "matrix": "(camera|cam|mcalibration)?(matrix|mat|k|intrinsics?|intrinsicmatrix)|mtx",
    "projection": "projection(matrix)?|p",
    "distortion": "(camera)?dist(ortion)?(coeff?s?|coefficients)?|coeffs|d",
    "model": "distortionmodel|model",
    "kind": "camera(model|type)",
    "fisheye": "(is|use)?fisheye(model)?",
    "width": "(image|img|camera)?(width|w)",
    "height": "(image|img|camera)?(height|h)",
    "size": "resolution|(image|im)size",
    "fx": "(camera1?)?fx|flx",
    "fy": "(camera1?)?fy|fly",
    "cx": "(camera1?)?cx|ppx",
    "cy": "(camera1?)?cy|ppy",
    **{name: f"(camera1?)?{name}" for name in ("k1", "k2", "p1", "p2", "k3", "k4")},
    "depth_scale": "(png|m)?depth(scale|shift|factor)|(rgbd)?depthmapfactor|factordepth",
    "depth_unit": "depthunits?",  # A large value may be micrometres, as in RealSense presets.
    "scale": "scale",  # A small value scales the images, and is no depth unit.
}
_STREAM = re.compile("colou?r|rgb|depth")
# These sections may state the recording's depth unit, whereas one such as `model` does not.
_RECORDING_SECTION = re.compile("^$|cam|depth|rgbd|sensor|data")
_NAMED_UNITS = {"mm": 0.001, "millimeters": 0.001, "millimetres": 0.001, "cm": 0.01}
_NUMBER = r"[-+]?\d*\.?\d+(?:e[-+]?\d+)?"
FEWEST_UNITS_A_METRE = 50
DEEPEST_NESTING = 4
MOST_NUMBERS = 16
LARGEST_MEMBER = 256  # bytes of an array in a .npz file: its header and `MOST_NUMBERS` doubles


def parse_intrinsics(text: str) -> Calibration:
    """Read intrinsics from a text that is `fx,fy,cx,cy` or the path of a calibration file."""
    if Path(text).suffix.lower() in READERS or Path(text).is_file():
        return read_calibration(Path(text))
    try:
        fx, fy, cx, cy = map(float, re.split(r"[,;\s]+", text.strip("[]() ")))
    except ValueError as error:
        raise InputError(
            f"The intrinsics {text!r} are neither four numbers nor a file. Give fx,fy,cx,cy in "
            "pixels, as in 525,525,319.5,239.5, or a calibration file."
        ) from error
    return Calibration(Camera(fx, fy, cx, cy))


def read_calibration(path: Path, lens_file: Path | None = None) -> Calibration:
    """Read a calibration file, choosing the colour camera if it describes several.

    `lens_file` holds the distortion coefficients, if they were saved apart from the matrix.
    """
    sections = _cameras(path)
    if not sections:
        raise InputError(
            f"{path} holds no intrinsics in a form that we read. It needs fx, fy, cx and cy, or a "
            "camera_matrix of nine numbers; or give --intrinsics fx,fy,cx,cy."
        )
    if lens_file:
        content = _read(lens_file)
        lens = dict(_sections({"d": content} if isinstance(content, list) else content)).get("", {})
        sections = {name: lens | fields for name, fields in sections.items()}
    not_depth = [name for name in sections if "depth" not in name]
    names = [name for name in sections if re.search("colou?r|rgb", name)] or not_depth
    return _only_camera(path, {name: sections[name] for name in names} or sections)


def read_depth_calibration(path: Path) -> Calibration | None:
    """Return the depth camera's calibration, if the file has a section for unregistered depth."""
    sections = {
        name: fields
        for name, fields in _cameras(path).items()
        if "depth" in name and not re.search("colou?r|rgb|aligned|registered", name)
    }
    return _only_camera(path, sections) if sections else None


def calibration_of_keys(content: dict[str, Any]) -> Calibration | None:
    """Read the intrinsics among a mapping's own keys, if it has any.

    Raises TypeError or ValueError if their values are unusable.
    """
    fields = dict(_sections(content))[""]
    return _calibration(fields) if _is_camera(fields) else None


def _cameras(path: Path) -> dict[str, dict[str, Any]]:
    return {
        name: fields
        for name, fields in _sections(_content(path))
        if _is_camera(fields) and not re.search("extrinsic|depthto|todepth", name)
    }


def _only_camera(path: Path, sections: dict[str, dict[str, Any]]) -> Calibration:
    try:
        cameras = {_calibration(fields) for fields in sections.values()}
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (OverflowError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} has something other than numbers among its intrinsics. Correct it."
        ) from error
    if len(cameras) > 1:
        raise InputError(
            f"{path} describes several cameras ({', '.join(sections)}). Keep only the colour "
            "camera's, or give --intrinsics fx,fy,cx,cy."
        )
    return cameras.pop()


def read_depth_scale(path: Path) -> float:
    """Return the metres per unit of integer depth that a file states, or 0 if it states none.

    The same key means units per metre to Open3D, millimetres to BOP and metres to RealSense. Only
    the value tells which is meant, and a 1 is ignored because it may be a mere default.
    """
    for name, fields in _sections(_content(path)):
        if not (_is_camera(fields) or _RECORDING_SECTION.search(name)):
            continue
        either, length = (_number(fields.get(key)) for key in ("depth_scale", "depth_unit"))
        per_metre = either or _number(fields.get("scale")) * _is_camera(fields)
        if per_metre >= FEWEST_UNITS_A_METRE:
            return 1 / per_metre
        if 0 < (value := either or length) < 1:
            return value if value <= 0.01 else value / 1000
    return 0.0


def _number(value: Any) -> float:
    return float(value) if is_number(str(value)) else _NAMED_UNITS.get(str(value).lower(), 0.0)


def _read(path: Path) -> Any:
    return READERS.get(path.suffix.lower(), _read_yaml)(path)


def _content(path: Path) -> Any:
    content = _read(path)
    if isinstance(content, list) and content and isinstance(content[0], dict):
        return dict(enumerate(content))
    return {"matrix": content} if isinstance(content, list) else content


def _sections(content: Any, name: str = "", level: int = 0) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each nested mapping's dotted name, and its values under the field names of `_KEYS`.

    Keys such as `rgb_intrinsics` and `fx_depth` make a section for their stream.
    """
    if not isinstance(content, dict) or level > DEEPEST_NESTING:
        return
    fields: dict[str, Any] = {}
    streams: dict[str, dict[str, Any]] = {}
    for key, value in content.items():
        bare = re.sub("[^a-z0-9]", "", str(key).lower())
        if isinstance(value, dict) and "data" not in value:
            yield from _sections(value, f"{name}.{bare}".lstrip("."), level + 1)
            continue
        data = value["data"] if isinstance(value, dict) else value
        if field := _field(bare):
            fields[field] = data
        elif (stream := _STREAM.search(bare)) and (field := _field(_STREAM.sub("", bare))):
            streams.setdefault(stream[0], {})[field] = data
    for stream_name, own in streams.items():
        yield f"{name}.{stream_name}".lstrip("."), own if stream_name == "depth" else fields | own
    yield name, fields


def _field(key: str) -> str | None:
    return next((field for field, pattern in _KEYS.items() if re.fullmatch(pattern, key)), None)


def _is_camera(fields: dict[str, Any]) -> bool:
    return bool({"matrix", "projection"} & fields.keys()) or {"fx", "fy", "cx", "cy"} <= {*fields}


def _calibration(fields: dict[str, Any]) -> Calibration:
    def numbers(name: str, otherwise: Any = ()) -> list[float]:
        value = fields.get(name, otherwise)
        return np.array(value.split() if isinstance(value, str) else value, float).ravel().tolist()

    matrix = numbers("matrix", [fields.get(name, 0) for name in ("fx", "fy", "cx", "cy")])
    matrix, projection = _row_major(matrix), numbers("projection")
    if not matrix and not projection:
        raise InputError("The numbers are neither a camera matrix nor fx fy cx cy. Give those.")
    # pyrealsense2 prints this prefix.
    model = str(fields.get("model", "")).removeprefix("distortion.")
    model = "" if model.lower() in ("pinhole", "opencv") else model
    is_fisheye = str(fields.get("fisheye")) in ("1", "1.0", "True") or re.search(
        "fisheye|kannala", str(fields.get("kind")).lower()
    )
    terms = ("k1", "k2", "k3", "k4") if is_fisheye else ("k1", "k2", "p1", "p2", "k3")
    lens = numbers("distortion", [fields.get(name, 0) for name in terms])
    camera = camera_of_matrices(matrix, projection, lens, "equidistant" if is_fisheye else model)
    width, height = map(int, numbers("size", [fields.get("width", 0), fields.get("height", 0)]))
    return Calibration(camera, (width, height) if min(width, height) > 0 else None)


def _row_major(numbers: list[float]) -> list[float]:
    """Return a flat 3x3 camera matrix from fx, fy, cx, cy or a 3x3, 3x4 or 4x4 matrix, or []."""
    if len(numbers) == 4:
        fx, fy, cx, cy = numbers
        return [fx, 0, cx, 0, fy, cy, 0, 0, 1]
    if len(numbers) not in (9, 12, 16):
        return []
    matrix = np.reshape(numbers, (-1, 3 if len(numbers) == 9 else 4))[:3, :3]
    matrix = matrix.T if is_transposed(matrix) else matrix  # Open3D, MATLAB and ARKit transpose.
    return matrix.ravel().tolist() if not matrix[[1, 2, 2], [0, 0, 1]].any() else []


def _read_yaml(path: Path) -> Any:
    """Read the first YAML document, as of `ros2 topic echo`, without OpenCV's invalid directive."""
    text = re.sub(r"(?m)^%YAML.*", "", read_text(path, LARGEST_YAML))
    documents = re.split(r"(?m)^---\s*$", text)
    return next(filter(None, (parse_yaml(document, path) for document in documents)), None)


def _read_xml(path: Path) -> Any:
    def content(element: ElementTree.Element) -> Any:
        return {child.tag: content(child) for child in element} or element.text

    try:
        return content(ElementTree.fromstring(read_text(path, LARGEST_YAML)))
    except (ElementTree.ParseError, RecursionError) as error:
        raise InputError(f"{path} is not valid XML: {error}. Correct it.") from error


def _read_plain(path: Path) -> Any:
    """Read names with their numbers, as in `fx = 525` or ROS's ost.txt, or else bare numbers."""
    text = re.sub("#.*", "", read_text(path, LARGEST_YAML)).lower()
    pattern = rf"\b([a-z][a-z_]*(?: matrix|\d\b)?)[\s:=\[\"]+((?:{_NUMBER}\.?[\s,;\[\]]*)+)"
    named = {name: re.findall(_NUMBER, values) for name, values in re.findall(pattern, text)}
    named = {
        name: values[0] if len(values) == 1 else values
        for name, values in named.items()
        # Skip titles such as "camera 1".
        if len(values) > 1 or _field(_STREAM.sub("", name)) != "matrix"
    }
    if any(_is_camera(fields) for _, fields in _sections(named)):
        return named
    heading, rows = read_table(path, LARGEST_YAML)
    if not rows:
        return named
    if len(rows) == 1 and len(rows[0].fields) == len(heading) and "fx" in heading:
        return dict(zip(heading, rows[0].fields, strict=True))
    values = [number for row in rows for number in row.numbers()]
    return {path.stem: values[0]} if len(values) == 1 else values


def _read_archive(path: Path) -> Any:
    """Read the small arrays of a `.npz` file, as OpenCV's tutorial saves them."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {
                Path(member.filename).stem: np.load(archive.open(member)).tolist()
                for member in archive.infolist()
                if member.file_size <= LARGEST_MEMBER
            }
    except Exception as error:  # zipfile and NumPy's header parser raise many kinds.
        raise InputError(
            f"{path} is damaged or holds no plain arrays. Save it again with numpy.savez."
        ) from error


READERS: dict[str, Callable[[Path], Any]] = {
    ".yaml": _read_yaml,
    ".yml": _read_yaml,
    ".json": lambda path: read_json(path, LARGEST_YAML),
    ".xml": _read_xml,
    ".txt": _read_plain,
    ".csv": _read_plain,
    ".ini": _read_plain,
    ".npy": lambda path: read_array(path, MOST_NUMBERS).tolist(),
    ".npz": _read_archive,
}
