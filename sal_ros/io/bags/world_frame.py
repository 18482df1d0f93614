"""Opens one camera of a bag, with the poses of its TF if a world frame is evident."""

import dataclasses
import re
from pathlib import Path

from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.io.bags.bag_source import BagSource
from sal_ros.io.source import ReadOptions

# The names of frames that stand still (REP 105), as in `map`, `robot1/odom` and `odom_combined`. A
# root such as `base_link` may be driving about.
_FIXED_FRAME = re.compile(r"(?<![a-z])(map|odom|odometry|world)(?![a-z])[^/]*$", re.IGNORECASE)


def open_camera(path: Path, files: list[Path], config: Config, options: ReadOptions) -> BagSource:
    """Open a bag's camera. TF that nobody asked for is never a reason to refuse the bag."""
    plain = BagSource(path, files, config, options)
    # Without depth, nothing would show that the poses are wrong.
    if not (config.use_poses and plain.topics.depth and (world := _evident_world(plain))):
        return plain
    try:
        posed = BagSource(path, files, config, dataclasses.replace(options, world_frame=world))
        posed.make_poses_optional()
    except InputError as error:
        plain.warn(f"The bag's TF is not used, so the motion is estimated. {error}")
        return plain
    return posed


def _evident_world(source: BagSource) -> str | None:
    """Return the outermost fixed frame in which the camera moves, or that of the earlier map."""
    # Maps in frames of different names are never joined, whereas an estimated one is.
    earlier = source.options.earlier_worlds
    fits = earlier.__contains__ if earlier else _FIXED_FRAME.search
    return next(filter(fits, source.unused_worlds), None)
