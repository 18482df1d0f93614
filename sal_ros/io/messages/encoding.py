"""Describes standard ROS messages as plain fields, from which the bag writer and nodes build."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import fits_float32

# A recording that begins at time zero is shifted by this many ns, since zero means "none" in ROS.
ZERO_STAMP_SHIFT = 10**9
_ENCODINGS = {"uint8": "mono8", "uint16": "16UC1", "int32": "32SC1", "float32": "32FC1"}
# ROS lacks this distortion model, and plumb_bob differs from it by a fraction of a pixel.
_ROS_MODELS = {"modified_brown_conrady": "plumb_bob"}
_UINT32, _FLOAT32, _FLOAT64 = 6, 7, 8  # as `sensor_msgs/PointField` numbers them


class Fields(NamedTuple):
    """A ROS message as its full type name and its field values, independent of any ROS library."""

    type: str
    values: dict[str, Any]  # numbers, strings, arrays, `Fields` and lists of them


def message_fields(message_type: str, **values: Any) -> Fields:
    """Describe a message whose type is written as in `std_msgs/Header`."""
    return Fields(message_type.replace("/", "/msg/"), values)


def time_fields(stamp_ns: int) -> Fields:
    """Describe a `builtin_interfaces/Time`."""
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    return message_fields("builtin_interfaces/Time", sec=seconds, nanosec=nanoseconds)


def header_fields(stamp_ns: int, frame_id: str) -> Fields:
    """Describe a `std_msgs/Header`."""
    return message_fields("std_msgs/Header", stamp=time_fields(stamp_ns), frame_id=frame_id)


def image_fields(header: Any, image: np.ndarray) -> Fields:
    """Describe a `sensor_msgs/Image` of an HxWx3 RGB array or a one-channel array."""
    data = np.ascontiguousarray(image, image.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)
    return message_fields(
        "sensor_msgs/Image",
        header=header,
        height=image.shape[0],
        width=image.shape[1],
        encoding="rgb8" if image.ndim == 3 else _ENCODINGS[image.dtype.name],
        is_bigendian=0,
        step=len(data) // len(image),
        data=data,
    )


def cloud_fields(header: Any, points: np.ndarray, colors: np.ndarray, labels: np.ndarray) -> Fields:
    """Pack Nx3 metres, Nx3 RGB and N ids as PCL's `PointXYZRGBL`.

    Points far from the origin, as in UTM, get float64, since float32 would err by decimetres.
    """
    number, code = ("<f4", _FLOAT32) if fits_float32(points) else ("<f8", _FLOAT64)
    layout = np.dtype([*((axis, number) for axis in "xyz"), ("rgb", "u1", 4), ("label", "<u4")])
    rows = np.zeros(len(points), layout)
    rows["x"], rows["y"], rows["z"] = points.T
    rows["rgb"][:, :3], rows["label"] = colors[:, ::-1], labels
    # By PCL's custom, a colour's four bytes are declared as one float.
    kinds = [code, code, code, _FLOAT32, _UINT32]
    fields = [
        message_fields("sensor_msgs/PointField", name=name, offset=at, datatype=kind, count=1)
        for (name, (_, at, *_)), kind in zip((layout.fields or {}).items(), kinds, strict=True)
    ]
    return message_fields(
        "sensor_msgs/PointCloud2",
        header=header,
        height=1,
        width=len(rows),
        fields=fields,
        is_bigendian=False,
        point_step=rows.itemsize,
        row_step=rows.nbytes,
        data=rows.view(np.uint8),
        is_dense=True,
    )


def roi_fields(x: int, y: int, width: int, height: int) -> Fields:
    """Describe a `sensor_msgs/RegionOfInterest`, in pixels."""
    return message_fields(
        "sensor_msgs/RegionOfInterest",
        x_offset=x,
        y_offset=y,
        height=height,
        width=width,
        do_rectify=False,
    )


def info_fields(header: Any, camera: Camera, shape: tuple[int, ...]) -> Fields:
    """Describe the `sensor_msgs/CameraInfo` of a camera whose images have this array shape."""
    return message_fields(
        "sensor_msgs/CameraInfo",
        header=header,
        height=shape[0],
        width=shape[1],
        distortion_model=_ROS_MODELS.get(camera.distortion_model, camera.distortion_model),
        d=np.array(camera.distortion or [0.0] * 5),
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([camera.matrix, np.zeros(3)]).ravel(),
        binning_x=0,
        binning_y=0,
        roi=roi_fields(0, 0, 0, 0),
    )


def vector_fields(message_type: str, vector: np.ndarray) -> Fields:
    """Describe a `geometry_msgs` Point, Vector3 or Quaternion, whichever `message_type` names."""
    return message_fields(
        f"geometry_msgs/{message_type}", **dict(zip("xyzw", vector.tolist(), strict=False))
    )


def transform_fields(stamp_ns: int, parent: str, child: str, pose: np.ndarray) -> Fields:
    """Describe a `tf2_msgs/TFMessage` with the 4x4 pose of `child` in `parent`."""
    transform = message_fields(
        "geometry_msgs/Transform",
        translation=vector_fields("Vector3", pose[:3, 3]),
        rotation=vector_fields("Quaternion", Rotation.from_matrix(pose[:3, :3]).as_quat()),
    )
    header = header_fields(stamp_ns, parent)
    stamped = message_fields(
        "geometry_msgs/TransformStamped", header=header, child_frame_id=child, transform=transform
    )
    return message_fields("tf2_msgs/TFMessage", transforms=[stamped])
