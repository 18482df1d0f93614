"""A recording for Rerun's viewer."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import rerun as rr

from sal_ros.export.inventory import Inventory, Placed
from sal_ros.export.recording import ExportedFrame
from sal_ros.report.overlay import color_of

UNPLACED = "no_pose"  # in place of a world frame


def write_rerun(out: Path, inventory: Inventory, frames: Iterable[ExportedFrame], _: int) -> None:
    """Each world frame is an entity, with the cameras and the objects in it below."""
    with rr.RecordingStream("sal_ros") as stream:
        stream.save(out)
        legend = [(id, text, color_of(id)) for id, text in inventory.captions.items() if id < 2**16]
        stream.log("/", rr.AnnotationContext([(0, "", (0, 0, 0, 0)), *legend]), static=True)
        for each in inventory.placed():
            _log_object(stream, each, inventory.captions[each.id])
        paths, start = defaultdict(list), None
        for number, frame in enumerate(frames):
            start = frame.stamp_ns if start is None else start
            stream.set_time("frame", sequence=number)
            if not inventory.are_stills:
                stream.set_time("time", duration=(frame.stamp_ns - start) / 1e9)
            place = [frame.world_frame or UNPLACED, frame.camera_name or "camera"]
            _log_frame(stream, place, frame)
            if frame.pose is not None:
                paths[place[0], f"{place[1]}_path"].append(frame.pose[:3, 3])
        for entity, positions in paths.items():
            stream.log([*entity], rr.LineStrips3D([np.array(positions)]), static=True)


def _log_object(stream: rr.RecordingStream, placed: Placed, caption: str) -> None:
    box, entity = placed.box, [placed.box.frame_id, "objects", str(placed.id)]
    boxes = rr.Boxes3D(
        centers=[box.center],
        sizes=[box.size],
        quaternions=[rr.Quaternion(xyzw=box.orientation)],
        colors=[color_of(placed.id)],
        labels=[caption],
    )
    stream.log([*entity, "box"], boxes, static=True)
    stream.log([*entity, "cloud"], rr.Points3D(placed.points, colors=placed.colors), static=True)


def _log_frame(stream: rr.RecordingStream, place: list[str], frame: ExportedFrame) -> None:
    if frame.pose is not None:
        stream.log(place, rr.Transform3D(translation=frame.pose[:3, 3], mat3x3=frame.pose[:3, :3]))
    image, shown = [*place, "image"], frame.labels if frame.color is None else frame.color
    if frame.camera and shown is not None:
        size = shown.shape[1::-1]
        stream.log(image, rr.Pinhole(image_from_camera=frame.camera.matrix, resolution=size))
    if frame.color is not None:
        stream.log([*image, "color"], rr.EncodedImage(contents=frame.jpeg, media_type="image/jpeg"))
    if frame.labels is not None:
        stream.log([*image, "masks"], rr.SegmentationImage(frame.labels))
