"""The nodes' own parameters, which may share a file with the settings and are ignored offline."""

import re
from dataclasses import dataclass, field

from sal_ros.config import Workspace
from sal_ros.config.base import Settings, setting
from sal_ros.errors import InputError, unknown_name


def _check_choice(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise unknown_name(name, value, choices)


@dataclass(frozen=True)
class ColorTopics(Settings):
    """The parameters `color.*`, which say where a node gets its colour images."""

    _prefix = "color."

    topic: str = setting("color/image_raw", "The colour image")
    transport: str = setting("raw", "The colour image's transport: raw or compressed")
    info_topic: str = setting("", "The colour's CameraInfo; by default camera_info beside it")

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_choice("color.transport", self.transport, "raw", "compressed")


@dataclass(frozen=True)
class DepthTopics(Settings):
    """The parameters `depth.*`, which say where a node gets its depth images."""

    _prefix = "depth."

    topic: str = setting("depth/image_raw", "The depth image")
    transport: str = setting(
        "raw", "The depth image's transport: raw, compressed or compressedDepth"
    )
    info_topic: str = setting("", "The depth's CameraInfo; by default camera_info beside it")

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_choice("depth.transport", self.transport, "raw", "compressed", "compressedDepth")


@dataclass(frozen=True)
class NodeParameters(Settings):
    """The parameters that every node has."""

    autostart: bool = setting(True, "Configure and activate the node at once")
    intrinsics: str = setting("", "fx,fy,cx,cy or a calibration file, in place of the camera's own")
    world_frame: str = setting("", "The fixed TF frame for boxes; without it, motion is estimated")
    optical_frame: str = setting("", "The camera's optical frame, if its images name another")


@dataclass(frozen=True)
class CameraParameters(NodeParameters):
    """The parameters of a node that subscribes to a camera."""

    color: ColorTopics = field(default_factory=ColorTopics)
    depth: DepthTopics = field(default_factory=DepthTopics)
    reliability: str = setting(
        "auto", "The subscriptions' reliability: auto, reliable or best_effort"
    )
    queue_size: int = setting(1, "How many frames may wait; the oldest are dropped", (1, 10_000))
    tf_wait: float = setting(0.3, "How long a frame waits for its pose or its mask", (0, 2), "s")
    triggered: bool = setting(
        False, "The camera sends frames only on a trigger, so silence is no fault"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_choice("reliability", self.reliability, "auto", "reliable", "best_effort")


@dataclass(frozen=True)
class DiscoveryParameters(CameraParameters):
    """The parameters of the discovery node."""

    base_frame: str = setting("", "The TF frame that goals are for; by default one like base_link")
    coverage_horizon: float = setting(
        600.0, "The age at which ~/coverage reaches 100", (1, 10_000_000), "s"
    )
    cameras: str = setting("", "Several cameras' names, with commas; each gets its own topics")
    map: str = setting("", "A result folder to go on from, or latest for the last in output_dir")
    subscribe: bool = setting(True, "Take frames from topics; if false, from ~/process_frame")
    output_dir: str = setting("", "Where each run gets a result folder; by default none is saved")
    save_labels: bool = setting(False, "Save label images too, as output.labels_every says")
    ignore_mask: str = setting("", "An image file that is not black where nothing is to be found")
    candidate_frames: bool = setting(False, "Publish a TF frame for each candidate")
    detections_in_world: bool = setting(False, "Publish ~/detections_3d in world_frame")
    workspace: Workspace = field(default_factory=Workspace)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.workspace.is_bounded and not self.world_frame:
            raise InputError("A workspace lies in world_frame. Start the node with that set.")
        if (self.cameras or self.detections_in_world) and not self.world_frame:
            needy = "Several cameras" if self.cameras else "Detections in the world"
            raise InputError(f"{needy} need a fixed TF frame. Set world_frame.")
        if self.cameras and not self.subscribe:
            raise InputError("~/process_frame takes one camera's frames. Leave cameras empty.")


@dataclass(frozen=True)
class SaliencyParameters(CameraParameters):
    """The parameters of the saliency node."""

    max_regions: int = setting(5, "The most regions reported for an image", (1, 1000))


@dataclass(frozen=True)
class PlayerParameters(NodeParameters):
    """The parameters of the node that replays a recording."""

    input: str = setting("", "A bag, a dataset folder or a video")
    rate: float = setting(
        1.0, "The speed, as a multiple of real time; 0 keeps the consumer's pace", (0, 1000)
    )
    loop: bool = setting(False, "Start again at the end")
    consumer: str = setting("", "A discovery node to hand each frame to, and to end afterwards")
    named_by: str = setting("", "A recogniser node whose names are awaited after the last frame")
    color_topic: str = setting("", "The colour topic in a bag, if the choice is not clear")
    depth_topic: str = setting("", "The depth topic in a bag, if the choice is not clear")
    info_topic: str = setting("", "The CameraInfo topic in a bag, if the choice is not clear")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.rate and not self.consumer:
            raise InputError("A rate of 0 keeps a consumer's pace. Name one, or give rate:=1.0.")


@dataclass(frozen=True)
class RecogniserParameters(NodeParameters):
    """The parameters of the node that names a discovery node's candidates."""

    discovery: str = setting("discovery", "The discovery node whose candidates are named")
    vocabulary: str = setting("", "A file with your own names; by default the built-in ones")
    ends_with_discovery: bool = setting(False, "Exit when the discovery node exits")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"/?([A-Za-z_]\w*/)*[A-Za-z_]\w*/?", self.discovery, re.ASCII):
            raise InputError(f"{self.discovery!r} is no node's name. Set discovery to one.")


RECOGNISER_NAMES = {
    *("discovery", "vocabulary", "ends_with_discovery"),
    *("autostart", "use_sim_time", "networks.language"),
}
NODE_PARAMETERS = {"use_sim_time", "start_type_description_service"} | {
    parameter.name
    for group in (DiscoveryParameters, SaliencyParameters, PlayerParameters, RecogniserParameters)
    for parameter in group().settings()
}
