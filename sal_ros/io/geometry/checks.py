"""Checks a stream of frames against itself. Recordings and nodes share this."""

from sal_ros.frame import Frame
from sal_ros.io.geometry.depth_unit import DepthUnit, UnitCheck
from sal_ros.io.geometry.pose_check import PoseCheck

PERIOD = 190_000_000  # ns between the frames that are looked at
FIRST_LOOKS = 50
IDLE_PERIOD = 2_000_000_000  # ns; after the first looks, while the camera is said to stand still


class GeometryCheck:
    """It costs nothing once the frames have borne out the unit and the poses."""

    def __init__(self, unit: DepthUnit, has_poses: bool, period: int = PERIOD) -> None:
        self.unit, self._period = unit, period
        self._looks = 0
        self._unit_check = UnitCheck(unit)
        self._pose_check = PoseCheck() if has_poses else None
        self._last_stamp: int | None = None
        self._contradiction: str | None = None

    @property
    def is_settled(self) -> bool:
        return self._unit_check.is_settled and not self._pose_check

    @property
    def unit_doubt(self) -> str | None:
        return self._unit_check.doubt

    @property
    def pose_fault(self) -> str | None:
        return self._contradiction and (
            f"{self._contradiction} To have the motion estimated, use no poses (--no-poses, or no "
            "world_frame); to trust them anyway, set check_poses to false."
        )

    def is_due(self, stamp: int, period: int = 0) -> bool:
        period = period or self._period
        is_time = self._last_stamp is None or not 0 <= stamp - self._last_stamp < period
        return is_time and not self.is_settled

    def add(self, frame: Frame) -> None:
        stamp = frame.stamp_ns or 0
        if frame.depth is None or not self.is_due(stamp):
            return
        poses = self._pose_check if frame.pose is not None else None
        is_idle = self._looks >= FIRST_LOOKS and not (poses and poses.has_moved(frame))
        if is_idle and not self.is_due(stamp, IDLE_PERIOD):
            return
        self._last_stamp, self._looks = stamp, self._looks + 1
        self._unit_check.add(frame.depth)
        if poses:
            poses.add(frame)
            self._contradiction = poses.contradiction()
            if poses.confirms_scale:
                self._unit_check = UnitCheck(self.unit._replace(origin="the poses agree"))
            if poses.is_settled:
                self._pose_check = None

    def restart(self) -> None:
        """The frames begin again. What they have shown is not counted twice."""
        self._pose_check = self._pose_check and PoseCheck()

    def finish(self) -> None:
        """No further frames will come, so less evidence has to do."""
        if self._pose_check:
            self._contradiction = self._pose_check.contradiction(is_final=True)
