"""The saliency node, which turns colour images into saliency maps and salient regions."""

from typing import Any

import numpy as np
from sal_ros.msg import SalientRegion, SalientRegionArray
from sensor_msgs.msg import Image

from sal_ros import saliency
from sal_ros.config import Config
from sal_ros.data.frame import Frame
from sal_ros.io.node_parameters import SaliencyParameters
from sal_ros.nodes.camera_node import CameraNode
from sal_ros.nodes.output.messages import header_of, mask_fields, saliency_message
from sal_ros.saliency.regions import most_salient_regions

BACKLOG = 5
WARM_UP_SHAPE = (120, 160, 3)
_FIXED = {"autostart", "color.topic", "color.transport", "reliability", "queue_size"}


class SaliencyNode(CameraNode[SaliencyParameters]):
    """Publishes a saliency map and the most salient regions for each colour image."""

    def __init__(self) -> None:
        super().__init__("saliency", SaliencyParameters())
        self._map = self.create_publisher(Image, "~/saliency", BACKLOG)
        self._regions = self.create_publisher(SalientRegionArray, "~/regions", BACKLOG)

    def has_use_for(self, name: str) -> bool:
        """Return True only for the saliency settings and the parameters of the colour input."""
        return name in _FIXED or self.can_change(name)

    def can_change(self, name: str) -> bool:
        """Return True only for the saliency settings and `max_regions`."""
        return name.startswith("saliency.") or name == "max_regions"

    @property
    def feed_config(self) -> Config:
        """Settings that subscribe to colour alone."""
        return Config(use_depth=False)

    @property
    def is_wanted(self) -> bool:
        """True if either output has a subscriber."""
        return any(each.get_subscription_count() for each in (self._map, self._regions))

    def prepare(self) -> None:
        """Load the kernels by processing a noise image, so that the first frame is not delayed."""
        super().prepare()
        noise = np.random.default_rng(0).integers(0, 256, WARM_UP_SHAPE, np.uint8)
        values = saliency.compute(noise, config=self.parameters.config.saliency)
        self._regions_message(header_of(Frame(noise)), values, "")

    def process(self, frame: Frame, restarts: bool) -> None:
        """Compute a frame's saliency and publish the outputs that have subscribers."""
        settings, header = self.parameters.config.saliency, header_of(frame)
        values = saliency.compute(frame.color, config=settings)
        if self._map.get_subscription_count():
            self._map.publish(saliency_message(header, values))
        if self._regions.get_subscription_count():
            self._regions.publish(self._regions_message(header, values, settings.method))

    def _regions_message(self, header: Any, values: np.ndarray, method: str) -> Any:
        regions = [
            SalientRegion(peak=region.peak, **mask_fields(region.roi, region.mask))
            for region in most_salient_regions(values, self.parameters.own.max_regions)
        ]
        height, width = values.shape
        return SalientRegionArray(
            header=header, width=width, height=height, method=method, regions=regions
        )
