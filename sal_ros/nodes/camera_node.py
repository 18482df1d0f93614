"""A node that works on each of its cameras' newest frame."""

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
    def __init__(self, name: str, defaults: Own) -> None:
        super().__init__(name, defaults)
        self.worker = Worker(self.problems)
        cameras: Mapping[str, CameraParameters] = self.parameters.cameras
        cameras = cameras or {"": self.parameters.own}
        self.cameras = {name: CameraInput(self, name, own) for name, own in cameras.items()}

    @property
    def feed_config(self) -> Config:
        return self.parameters.config

    @property
    def is_wanted(self) -> bool:
        """Whether a frame is worth decoding."""
        return True

    @property
    def patience(self) -> float:
        """Seconds for which a frame may wait, though newer ones have come."""
        return 0.0

    def release(self, camera_name: str) -> None:
        """On the worker's thread, before that camera's next frame is decoded."""

    def process(self, frame: Frame, restarts: bool) -> Any:
        """On the worker's thread. `restarts`: time has jumped back."""
        raise NotImplementedError

    def prepare(self) -> None:
        for camera in self.cameras.values():
            camera.options = read_options(camera.parameters)
        if self.parameters.own.world_frame and not TFMessage:
            raise InputError(f"world_frame needs TF. {install_hint('tf2_msgs')}")

    def resume(self) -> None:
        for camera in self.cameras.values():
            self.open_feed(camera)

    def pause(self) -> None:
        for camera in self.cameras.values():
            camera.close()

    def open_feed(self, camera: CameraInput) -> None:
        camera.open(self.feed_config)

    def check(self) -> None:
        for camera in self.cameras.values():
            camera.check()

    def camera_figures(self, camera: CameraInput) -> dict[str, Any]:
        return camera.figures()

    def figures(self) -> dict[str, Any]:
        return self.camera_figures(self.cameras[""]) if "" in self.cameras else {}

    def parts(self) -> dict[str, tuple[Problems, dict[str, Any]]]:
        named = [camera for camera in self.cameras.values() if camera.name]
        return {each.name: (each.problems, self.camera_figures(each)) for each in named}
