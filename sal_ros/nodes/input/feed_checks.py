"""Explains why a feed gives no frames, or poor ones, and what to do about it."""

import time
from typing import Any

from sal_ros.errors import unknown_name
from sal_ros.nodes.input.feed import Feed
from sal_ros.nodes.runtime.health import WINDOW, Problems

# The share of lost images that gets a warning, measured against the CameraInfo rate.
HEAVY_LOSS = 0.5


def check_feed(feed: Feed, problems: Problems) -> None:
    """Report silent topics, images that do not pair or are lost, and missing poses."""
    if time.monotonic() - feed.opened_at < WINDOW:
        return
    if feed.color.is_silent(feed.is_triggered):
        problems.error(feed.color.explain_silence())
    if feed.depth and feed.depth.is_silent(feed.is_triggered):
        problems.error(
            f"{feed.depth.explain_silence()} Aligned depth may need a switch in the driver; "
            "without a depth camera, set use_depth to false."
        )
    if feed.info and not feed.info.received.total and feed.color.received.recent:
        problems.error(f"{feed.info.explain_silence()} Or set intrinsics to fx,fy,cx,cy.")
    if _fails_to_pair(feed):
        problems.error(_explain_pairing(feed))
    if _loses_images(feed):
        problems.warn(
            f"Most images on {feed.color.topic} are lost on the way, as large best-effort "
            "messages are. Make the camera reliable, or start it with the Fast DDS profile "
            "config/fastdds_large_images.xml."
        )
    if feed.latest and feed.latest.pose is None and feed.unposed.recent:
        problems.warn(_explain_missing_pose(feed))


def feed_figures(feed: Feed) -> dict[str, Any]:
    """Return a feed's message rates, unpaired count and reliability, for the diagnostics."""
    inputs = {"color": feed.color, "depth": feed.depth, "camera_info": feed.info}
    return {
        **{f"{name}_hz": f"{each.received.rate:.1f}" for name, each in inputs.items() if each},
        "paired_hz": f"{feed.paired.rate:.1f}",
        "unpaired": feed.color.received.total - feed.paired.total,
        "reliability": "reliable" if feed.color.is_reliable else "best_effort",
    }


def _fails_to_pair(feed: Feed) -> bool:
    """Return whether images have been arriving for a while without giving any frame."""
    images = [each.received for each in (feed.color, feed.depth) if each]
    return not feed.paired.recent and all(each.has_lasted for each in images)


def _explain_pairing(feed: Feed) -> str:
    pairer = feed.assembler.pairer
    if not feed.depth or not pairer.color.period or not pairer.offset:
        return f"The stamps on {feed.color.topic} do not advance. Check the driver's clock."
    return (
        f"Images arrive but never pair: the depth stamps are {pairer.offset:+.3f} s off. "
        "Stamp both from one clock, or allow the gap with pair_tolerance."
    )


def _loses_images(feed: Feed) -> bool:
    images = feed.color.received
    if feed.color.is_reliable or not feed.info or not feed.info.received.has_lasted:
        return False
    return images.rate < (1 - HEAVY_LOSS) * feed.info.received.rate


def _explain_missing_pose(feed: Feed) -> str:
    assert feed.latest
    poses, world, camera = feed.assembler.poses, feed.options.world_frame, feed.latest.frame_id
    known_until = poses.known_until(world, camera)
    if not poses.frames:
        cause = "Nothing arrives on /tf. Start the robot's TF, or leave world_frame empty."
    elif world not in poses.frames:
        cause = str(unknown_name("TF frame", world, poses.frames))
    elif known_until is None:
        cause = "TF does not join the two. Publish the camera's mount, or set optical_frame."
    else:
        cause = poses.explain_gap(world, camera, feed.latest.color.stamp_ns)
        cause += " If TF is only late, raise tf_wait."
    return f"There is no pose of {camera!r} in {world!r}, so motion is estimated. {cause}"
