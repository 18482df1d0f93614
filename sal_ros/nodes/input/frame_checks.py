"""Says how a node reads its frames, and reports geometry that cannot be right."""

from typing import Any

from sal_ros.frame import Frame
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.checks import GeometryCheck
from sal_ros.io.geometry.depth_unit import DepthUnit
from sal_ros.io.source import describe_calibration, summarise
from sal_ros.nodes.runtime.health import Problems


class InputChecks:
    """Use it from the worker's thread."""

    def __init__(self, logger: Any, problems: Problems) -> None:
        self._logger, self._problems = logger, problems
        self._setup: tuple[Any, ...] = ()
        self._geometry: GeometryCheck | None = None

    def add(
        self, frame: Frame, unit: DepthUnit | None, origins: dict[str, str], check_poses: bool
    ) -> None:
        """`origins` says where the depth, the intrinsics and the poses come from."""
        if (setup := (unit, frame.color.shape, origins, check_poses)) != self._setup:
            self._setup = setup
            self._geometry = unit and GeometryCheck(unit, check_poses)
            calibration = Calibration(frame.camera) if frame.camera else None
            facts = {
                "depth": origins["depth"] if unit else "none: colour only",
                **({"unit": str(unit)} if unit else {}),
                "intrinsics": describe_calibration(calibration, origins["intrinsics"]),
                "poses": origins["poses"],
            }
            height, width = frame.color.shape[:2]
            self._logger.info(f"Reading {width}x{height} images; {summarise(facts)}")
        if not self._geometry:
            return
        self._geometry.add(frame)
        if doubt := self._geometry.unit_doubt:
            self._problems.warn(doubt)
        if fault := self._geometry.pose_fault:
            self._problems.error(fault)
