"""Checks that a stream's images, depth and poses are consistent, for recordings and nodes."""

from sal_ros.data.frame import Frame
from sal_ros.io.geometry.depth_unit import DepthUnit, UnitCheck
from sal_ros.io.geometry.pose_check import PoseCheck
from sal_ros.preprocessing.checks.metric_depth import MetricDepthCheck
from sal_ros.preprocessing.checks.stereo_pair import StereoPairCheck

PERIOD = 190_000_000  # ns between the frames that are checked
FIRST_CHECKS = 50  # frames that are checked at that period even if the camera stands still
IDLE_PERIOD = 2_000_000_000  # ns between later checks, while the poses show no motion


class GeometryCheck:
    """Checks the images, the depth and the poses, and costs nothing once all have passed.

    `unit` is None for colour alone.
    """

    def __init__(
        self,
        unit: DepthUnit | None,
        has_poses: bool,
        check_images: bool = True,
        period: int = PERIOD,
    ) -> None:
        self.unit, self._period = unit, period
        self._checked_frames = 0
        self._unit_check = unit and UnitCheck(unit)
        self._metric_check = MetricDepthCheck() if unit and check_images else None
        self._stereo_check = StereoPairCheck() if check_images else None
        self._pose_check = PoseCheck() if has_poses else None
        self._last_stamp: int | None = None
        self._is_final = False

    @property
    def is_settled(self) -> bool:
        """True once the frames have passed every check."""
        checks = self._unit_check, self._metric_check, self._stereo_check, self._pose_check
        return all(check.is_settled for check in checks if check)

    @property
    def image_fault(self) -> str | None:
        """The message for depth that is not metric, or for a stereo pair in one image."""
        metric, stereo = self._metric_check, self._stereo_check
        return (metric.fault if metric else None) or (
            stereo.fault(self._is_final) if stereo else None
        )

    @property
    def unit_fault(self) -> str | None:
        """The message for an assumed depth unit that gives no ordinary scene."""
        return self._unit_check.fault if self._unit_check else None

    @property
    def pose_fault(self) -> str | None:
        """The message for poses that are certainly wrong."""
        contradiction = self._pose_check.contradiction if self._pose_check else None
        return contradiction and (
            f"{contradiction} To have the motion estimated, use no poses (--no-poses, or no "
            "world_frame); to trust them anyway, set check_poses to false."
        )

    @property
    def pose_warning(self) -> str | None:
        """The message for poses that do not fit, where things that move could be the cause."""
        return self._pose_check.warning if self._pose_check else None

    def is_due(self, stamp: int, period: int = 0) -> bool:
        """Return whether enough time has passed to check a frame with this stamp in ns."""
        period = period or self._period
        is_time = self._last_stamp is None or not 0 <= stamp - self._last_stamp < period
        return is_time and not self.is_settled

    def add(self, frame: Frame) -> None:
        """Check a frame, if it is due."""
        stamp = frame.stamp_ns or 0
        if not self.is_due(stamp):
            return
        poses = self._pose_check if frame.pose is not None and frame.camera else None
        is_idle = self._checked_frames >= FIRST_CHECKS and not (poses and poses.has_moved(frame))
        if is_idle and not self.is_due(stamp, IDLE_PERIOD):
            return
        self._last_stamp, self._checked_frames = stamp, self._checked_frames + 1
        if self._stereo_check:
            self._stereo_check.add(frame.color)
        for check in (self._unit_check, self._metric_check):
            if check and frame.depth is not None:
                check.add(frame.depth)
        if poses:
            poses.add(frame)
            if poses.confirms_scale:
                self._unit_check = None
            if poses.is_settled:
                self._pose_check = None

    def restart(self) -> None:
        """Prepare for the same frames to be added again, so that no evidence counts twice."""
        self._pose_check, self._is_final = self._pose_check and PoseCheck(), False
        self._stereo_check = None

    def finish(self) -> None:
        """Decide with the evidence so far, since no further frames will come."""
        self._is_final = True
        if self._pose_check:
            self._pose_check.update_contradiction(is_final=True)
