"""Writes a result as a recording for Rerun's viewer."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import rerun as rr

from sal_ros.exports.inventory import Inventory, Placed
from sal_ros.exports.recording import ExportedFrame
from sal_ros.geometry.poses import fits_float32
from sal_ros.report.overlay import color_of

UNPLACED = "no_pose"  # The entity name for frames that have no world frame.


class _Origins:
    """Shifts each world to a nearby origin, since Rerun's float32 cannot hold UTM coordinates."""

    def __init__(self, stream: rr.RecordingStream) -> None:
        self._stream, self._origins = stream, dict[str, np.ndarray]()

    def shifted(self, world: str, points: np.ndarray) -> np.ndarray:
        """Return a point, or Nx3, counted from the origin that the world's first point chose."""
        if world not in self._origins:
            origin = self._origins[world] = points.reshape(-1, 3)[0].round()
            if fits_float32(origin):
                origin[:] = 0
            else:
                text = "Add {:.0f}, {:.0f}, {:.0f} m to all positions.".format(*origin)
                self._stream.log([world, "origin"], rr.TextDocument(text), static=True)
        return points - self._origins[world]


def write_rerun(out: Path, inventory: Inventory, frames: Iterable[ExportedFrame], _: int) -> None:
    """Write a Rerun file with an entity for each world frame, holding its cameras and objects."""
    with rr.RecordingStream("sal_ros") as stream:
        stream.save(out)
        legend = [(id, text, color_of(id)) for id, text in inventory.captions.items() if id < 2**16]
        stream.log("/", rr.AnnotationContext([(0, "", (0, 0, 0, 0)), *legend]), static=True)
        origins = _Origins(stream)
        for each in inventory.placed():
            _log_object(stream, each, inventory.captions[each.id], origins)
        paths, start = defaultdict(list), None
        for number, frame in enumerate(frames):
            start = frame.stamp_ns if start is None else start
            stream.set_time("frame", sequence=number)
            if not inventory.are_stills:
                stream.set_time("time", duration=(frame.stamp_ns - start) / 1e9)
            place = [frame.world_frame or UNPLACED, frame.camera_name or "camera"]
            _log_frame(stream, place, frame)
            if frame.pose is not None:
                position = origins.shifted(place[0], frame.pose[:3, 3])
                stream.log(place, rr.Transform3D(translation=position, mat3x3=frame.pose[:3, :3]))
                paths[place[0], f"{place[1]}_path"].append(position)
        for entity, positions in paths.items():
            stream.log([*entity], rr.LineStrips3D([np.array(positions)]), static=True)


def _log_object(
    stream: rr.RecordingStream, placed: Placed, caption: str, origins: _Origins
) -> None:
    box, entity = placed.box, [placed.box.frame_id, "objects", str(placed.id)]
    boxes = rr.Boxes3D(
        centers=[origins.shifted(box.frame_id, box.center)],
        sizes=[box.size],
        quaternions=[rr.Quaternion(xyzw=box.orientation)],
        colors=[color_of(placed.id)],
        labels=[caption],
    )
    stream.log([*entity, "box"], boxes, static=True)
    points = origins.shifted(box.frame_id, placed.points)
    stream.log([*entity, "cloud"], rr.Points3D(points, colors=placed.colors), static=True)


def _log_frame(stream: rr.RecordingStream, place: list[str], frame: ExportedFrame) -> None:
    image, shown = [*place, "image"], frame.labels if frame.color is None else frame.color
    if frame.camera and shown is not None:
        size = shown.shape[1::-1]
        stream.log(image, rr.Pinhole(image_from_camera=frame.camera.matrix, resolution=size))
    if frame.color is not None:
        stream.log([*image, "color"], rr.EncodedImage(contents=frame.jpeg, media_type="image/jpeg"))
    if frame.labels is not None:
        stream.log([*image, "masks"], rr.SegmentationImage(frame.labels))
