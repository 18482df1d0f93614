"""Publishes where the cameras have looked, and how long ago, as an occupancy grid."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile

from sal_ros.mapping.patrol.survey import Coverage, Survey
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.messages import build, header_of, pose_message
from sal_ros.nodes.runtime.optional_messages import OccupancyGrid, install_hint

PERIOD = 2.0  # seconds between two grids
BUSY_SHARE = 0.05  # of a core, which the grid of a large map may take
NEVER, OLDEST = -1, 100  # values of cells


class CoverageOutput:
    """The publisher of `~/coverage`. It makes grids on its own thread, for subscribers only."""

    def __init__(self, node: Any, survey: Callable[[str], Survey], horizon: float) -> None:
        self._publisher = None
        if OccupancyGrid:
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self._publisher = node.create_publisher(OccupancyGrid, "~/coverage", latched)
        else:
            node.get_logger().warning(f"No coverage is published. {install_hint('nav_msgs')}")
        self._survey, self._horizon, self._problems = survey, horizon, node.problems
        self._thread, self._rest_until = ThreadPoolExecutor(1, "coverage"), 0.0
        self._job: Future[None] | None = None

    def refresh(self, anchor: Anchor) -> None:
        """Start making a grid if somebody subscribes, and it is time.

        An unchanged grid is sent again too, since a volatile subscriber misses the latched one.
        """
        is_free = time.monotonic() > self._rest_until and not (self._job and not self._job.done())
        is_wanted = self._publisher and self._publisher.get_subscription_count()
        if is_free and is_wanted and anchor.frame_id:
            survey = self._survey(anchor.tracked_in or "")
            self._job = self._thread.submit(self._publish, survey, anchor)

    def close(self) -> None:
        """Wait for the grid that is being made, and make no more."""
        self._thread.shutdown()
        self._publisher = None

    def _publish(self, survey: Survey, anchor: Anchor) -> None:
        assert self._publisher
        start = time.thread_time()
        with self._problems.caught():
            self._publisher.publish(grid_message(survey.coverage(), anchor, self._horizon))
        self._rest_until = time.monotonic() + max(PERIOD, (time.thread_time() - start) / BUSY_SHARE)


def grid_message(coverage: Coverage, anchor: Anchor, horizon: float) -> Any:
    """Return an `OccupancyGrid` whose values are the ages in percent of `horizon` seconds."""
    # RViz reports a grid without cells as an error.
    ages = coverage.ages if coverage.ages.size else np.full((1, 1), np.nan)
    values = np.nan_to_num(np.minimum(OLDEST * ages / horizon, OLDEST), nan=NEVER)
    message = OccupancyGrid(header=header_of(anchor), data=build(values.astype(np.int8).ravel()))
    info = message.info
    info.resolution, (info.height, info.width) = coverage.resolution, ages.shape
    info.origin = pose_message(anchor.motion @ coverage.origin)
    return message
