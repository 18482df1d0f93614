"""The base class of the nodes that process camera frames."""

from collections.abc import Mapping
from typing import Any, TypeVar

from sal_ros.config import Config
from sal_ros.data.frame import Frame
from sal_ros.errors import InputError
from sal_ros.io.node_parameters import CameraParameters
from sal_ros.nodes.input.camera_input import CameraInput
from sal_ros.nodes.runtime.health import Problems
from sal_ros.nodes.runtime.managed_node import ManagedNode
from sal_ros.nodes.runtime.optional_messages import TFMessage, install_hint
from sal_ros.nodes.runtime.parameters import read_options
from sal_ros.nodes.runtime.worker import Worker

Own = TypeVar("Own", bound=CameraParameters)


class CameraNode(ManagedNode[Own]):
    """A node that subscribes to one or more cameras and processes their frames on a worker."""

    def __init__(self, name: str, defaults: Own) -> None:
        super().__init__(name, defaults)
        self.worker = Worker(self.problems)
        cameras: Mapping[str, CameraParameters] = self.parameters.cameras
        cameras = cameras or {"": self.parameters.own}
        self.cameras = {name: CameraInput(self, name, own) for name, own in cameras.items()}

    @property
    def feed_config(self) -> Config:
        """The settings with which the cameras' messages are assembled into frames."""
        return self.parameters.config

    @property
    def is_wanted(self) -> bool:
        """True if incoming frames are needed; otherwise they are dropped undecoded."""
        return True

    @property
    def max_queue_time(self) -> float:
        """The seconds for which a frame may stay queued although newer ones have arrived."""
        return 0.0

    def is_awaited(self, camera_name: str, stamp_ns: int) -> bool:
        """Return whether a request waits for such a frame, so that it must not be dropped."""
        return False

    def release(self, camera_name: str) -> None:
        """Free a camera's last frame. The worker calls this before it decodes the next one."""

    def process(self, frame: Frame, restarts: bool) -> Any:
        """Process a frame on the worker's thread. `restarts` means that time has jumped back."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Read each camera's options, and check that TF is available if it is needed."""
        for camera in self.cameras.values():
            camera.options = read_options(camera.parameters)
        if self.parameters.own.world_frame and not TFMessage:
            raise InputError(f"world_frame needs TF. {install_hint('tf2_msgs')}")

    def resume(self) -> None:
        """Subscribe to the topics of all cameras."""
        for camera in self.cameras.values():
            self.open_feed(camera)

    def pause(self) -> None:
        """Unsubscribe from all cameras and drop their queued frames."""
        for camera in self.cameras.values():
            camera.close()

    def open_feed(self, camera: CameraInput) -> None:
        """Subscribe to one camera's topics, replacing any earlier subscriptions."""
        camera.open(self.feed_config)

    def check(self) -> None:
        """Report the problems of each camera's topics and queue."""
        for camera in self.cameras.values():
            camera.check()

    def camera_figures(self, camera: CameraInput) -> dict[str, Any]:
        """Return one camera's diagnostic values by name."""
        return camera.figures()

    def figures(self) -> dict[str, Any]:
        """Return the diagnostic values of the unnamed camera, if the node has one."""
        return self.camera_figures(self.cameras[""]) if "" in self.cameras else {}

    def parts(self) -> dict[str, tuple[Problems, dict[str, Any]]]:
        """Return the problems and the diagnostic values of each named camera."""
        named = [camera for camera in self.cameras.values() if camera.name]
        return {each.name: (each.problems, self.camera_figures(each)) for each in named}
