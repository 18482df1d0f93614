"""Chooses the frames that get a label image, since an hour's worth would fill a small disk."""

import logging

from sal_ros.config import OutputConfig
from sal_ros.data.frame import Frame

SPARSE_PERIOD = 1.0  # seconds between label images once they are thinned out
LONGEST_GAP = 1.0  # the most seconds that a pause between two frames counts for

logger = logging.getLogger(__name__)


class LabelSchedule:
    """Keeps label images as the output settings say, and thins them out in long colour videos."""

    def __init__(self, config: OutputConfig, are_stills: bool) -> None:
        self._config, self._are_stills = config, are_stills
        self._stamps: dict[str, int] = {}  # each camera's last stamp in ns
        self._times: dict[str, float] = {}  # each camera's elapsed seconds
        # each camera's elapsed seconds at its last label image
        self._written_at: dict[str, float] = {}
        self._has_warned = False

    def is_due(self, frame: Frame, number: int) -> bool:
        """Return whether frame `number` gets a label image. Call this for each frame, in order."""
        name, stamp, config = frame.camera_name, frame.stamp_ns or 0, self._config
        gap = min(abs(stamp - self._stamps.get(name, stamp)) / 1e9, LONGEST_GAP)
        self._stamps[name], self._times[name] = stamp, (time := self._times.get(name, 0) + gap)
        if not config.labels_every or number % config.labels_every:
            return False
        is_thinned = time > config.full_time and frame.depth is None and not self._are_stills
        if is_thinned and time + gap / 2 < self._written_at.get(name, 0) + SPARSE_PERIOD:
            if not self._has_warned:
                logger.warning(
                    "From frame %s on, one label image a second is kept. "
                    "For all, raise output.full_time.",
                    frame.name,
                )
            self._has_warned = True
            return False
        self._written_at[name] = time
        return True
