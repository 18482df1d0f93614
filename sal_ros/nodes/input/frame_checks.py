"""Says how a node reads its frames, and reports geometry that cannot be right."""

from typing import Any

from sal_ros.config import Config
from sal_ros.data.frame import Frame
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.checks import GeometryCheck
from sal_ros.io.geometry.depth_unit import DepthUnit
from sal_ros.io.source import describe_calibration, summarise
from sal_ros.nodes.runtime.health import Problems


class InputChecks:
    """Logs how a camera's frames are read and checks their geometry, on the worker's thread."""

    def __init__(self, logger: Any, problems: Problems) -> None:
        self._logger, self._problems = logger, problems
        self._setup: tuple[Any, ...] = ()
        self._geometry = GeometryCheck(None, False)

    def add(
        self, frame: Frame, unit: DepthUnit | None, origins: dict[str, str], config: Config
    ) -> None:
        """Check a frame. `origins` says where the depth, the intrinsics and the poses come from."""
        checks = config.check_poses, config.check_images
        if (setup := (unit, frame.color.shape, origins, checks)) != self._setup:
            self._setup, self._geometry = setup, GeometryCheck(unit, *checks)
            calibration = Calibration(frame.camera) if frame.camera else None
            facts = {
                "depth": origins["depth"] if unit else "none: colour only",
                **({"unit": str(unit)} if unit else {}),
                "intrinsics": describe_calibration(calibration, origins["intrinsics"]),
                "poses": origins["poses"],
            }
            height, width = frame.color.shape[:2]
            self._logger.info(f"Reading {width}x{height} images; {summarise(facts)}")
        geometry = self._geometry
        geometry.add(frame)
        for warning in filter(None, [geometry.unit_fault, geometry.pose_warning]):
            self._problems.warn(warning)
        for fault in filter(None, [geometry.image_fault, geometry.pose_fault]):
            self._problems.error(fault)
