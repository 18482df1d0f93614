"""Converts the events `picked_up` and `left` to their JSON in a result, and back."""

import contextlib
import zlib
from pathlib import Path
from typing import Any

from sal_ros.data.detection import Roi
from sal_ros.data.event import Event
from sal_ros.data.event_picture import EventPicture
from sal_ros.errors import DamagedFrameError
from sal_ros.io.results.own_files import read_own_file, read_own_image


def handling_entry(id: int, event: Event) -> dict[str, Any]:
    """Return the JSON of an event of candidate `id`, which names the file of its picture."""
    image = None
    if picture := event.picture:
        # A picture that is blanked later gets another name, so no listed file is overwritten.
        digest = zlib.crc32(picture.jpeg)
        image = f"candidates/{id}/{event.kind}_{abs(event.stamp_ns)}_{digest:08x}.jpg"
    return {
        "kind": event.kind,
        "visit": event.visit,
        "stamp_ns": event.stamp_ns,
        "reason": event.reason,
        "frame": event.frame_name,
        "camera": event.camera_name,
        "bbox": event.roi,
        "position": event.position and [round(each, 4) for each in event.position],
        "world_frame": event.world_frame,
        "image": image,
        "roi": picture and picture.region,
    }


def read_handling(folder: Path, entry: dict[str, Any]) -> Event:
    """Return the event of a JSON entry, without its picture if that is lost or damaged."""
    picture = None
    if name := entry["image"]:
        with contextlib.suppress(DamagedFrameError):
            read_own_image(folder, name)  # This checks that it decodes.
            picture = EventPicture(read_own_file(folder, name), Roi(*map(int, entry["roi"])))
    return Event(
        kind=str(entry["kind"]),
        visit=int(entry["visit"]),
        stamp_ns=int(entry["stamp_ns"]),
        reason=str(entry["reason"]),
        frame_name=entry["frame"],
        camera_name=str(entry["camera"]),
        roi=entry["bbox"] and Roi(*map(int, entry["bbox"])),
        position=entry["position"] and tuple(map(float, entry["position"])),
        world_frame=entry["world_frame"],
        picture=picture,
    )
