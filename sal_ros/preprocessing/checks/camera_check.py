"""Runs the checks that `Discovery` makes on each camera's frames before it uses them."""

from sal_ros.config import Config
from sal_ros.data.frame import Frame
from sal_ros.errors import InputError
from sal_ros.preprocessing.checks.freeze import FreezeCheck
from sal_ros.preprocessing.checks.metric_depth import MetricDepthCheck


class CameraCheck:
    """Refuses one camera's depth if it is not metric, and makes its frozen frames harmless."""

    def __init__(self) -> None:
        self.warnings: tuple[str, ...] = ()  # about the latest frame
        self._metric, self._freeze = MetricDepthCheck(), FreezeCheck()

    def checked(self, frame: Frame, config: Config, is_sequence: bool) -> Frame:
        """Return the frame as it is to be used, or raise `InputError`."""
        if config.check_images and frame.depth is not None:
            self._metric.add(frame.depth)
            if self._metric.fault:
                raise InputError(self._metric.fault)
        self.warnings = ()
        if config.check_poses and is_sequence:
            frame, self.warnings = self._freeze.corrected(frame), self._freeze.warnings
        return frame
