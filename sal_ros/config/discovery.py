"""Defines `Config` and its groups of settings for proposals, tracking, networks and output."""

from dataclasses import dataclass, field
from typing import Literal

from sal_ros.config.base import AUTO, Settings, setting
from sal_ros.config.saliency import SaliencyConfig
from sal_ros.errors import InputError, unknown_name

RANKINGS = ("model", "saliency", "convexity")


@dataclass(frozen=True)
class ProposalsConfig(Settings):
    """The settings that choose how proposals are generated and ranked."""

    _prefix = "proposals."

    network: bool = setting(
        True, "Run the built-in network (a U-Net), which votes for objects and finds people"
    )
    merge_tree: bool = setting(
        True, "Propose the nodes of the merge tree, which needs the built-in network"
    )
    votes: bool = setting(
        True, "Propose groups of patches that the built-in network assigns to the same box"
    )
    suggested: bool = setting(
        True, "Propose the last frame's masks, and those of the pretrained networks"
    )
    color_segments: bool = setting(True, "Propose salient blobs completed by colour segments")
    surface_clusters: bool = setting(True, "Propose salient blobs completed by surface clusters")
    fused_blobs: bool = setting(True, "Grow blobs in the fused saliency map")
    blob_octaves: int = setting(
        3, "The number of VOCUS2's octaves, finest first, in which blobs are grown", (0, 5)
    )
    blob_seeds: int = setting(
        16, "The maximum number of peaks in each saliency map from which blobs are grown", (1, 500)
    )
    ranking: str = setting("model", "How proposals are ranked: model, saliency or convexity")
    models: str = setting("", "A folder of refitted models; empty for the packaged ones")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ranking not in RANKINGS:
            raise unknown_name("proposals.ranking", self.ranking, RANKINGS)
        if self.merge_tree and not self.network:
            raise InputError(
                "The merge tree is built from the network's votes. Turn on proposals.network, or "
                "turn off proposals.merge_tree too."
            )
        has_blobs = self.fused_blobs or self.blob_octaves
        has_segments = self.color_segments or self.surface_clusters
        if not (self.merge_tree or (self.network and self.votes) or (has_blobs and has_segments)):
            raise InputError(
                "These settings propose nothing. Turn on the merge tree, or blobs and segments."
            )


@dataclass(frozen=True)
class TrackingConfig(Settings):
    """The settings that decide when a track becomes a candidate, and how much of it is kept."""

    _prefix = "tracking."

    min_score: float = setting(
        0.45,
        "The score that makes a track a candidate; lower finds more, higher is more precise",
        (0, 1),
    )
    confirm_time: float = setting(
        0.5, "How long a track must be in sight to become a candidate", (0, 60), "s"
    )
    forget_time: float = setting(
        1.0, "How long an unconfirmed track is kept after it was last seen", (0, 60), "s"
    )
    return_time: float = setting(
        2.0,
        "How long after an object's observed removal a similar one can still get its id",
        (0, 1e6),
        "s",
    )
    max_views: int = setting(3, "The maximum number of views that a candidate keeps", (1, 20))
    max_candidates: int = setting(
        200,
        "The maximum number of candidates that keep their views and clouds in memory",
        (1, 10_000),
    )
    max_stored: int = setting(
        20_000,
        "The maximum number of candidates beyond max_candidates that can be re-identified",
        (0, 100_000),
    )


@dataclass(frozen=True)
class NetworksConfig(Settings):
    """The settings that choose the pretrained networks, and how often they run."""

    _prefix = "networks."

    features: str = setting("facebook/dinov2-small", "DINOv2 small: a name on the hub, or a folder")
    masks: str = setting(
        "facebook/sam2.1-hiera-tiny", "A SAM 2 of any size: a name on the hub, or a folder"
    )
    language: str = setting(
        "google/siglip2-base-patch16-224",
        "The SigLIP that names and finds things: a name on the hub, or a folder",
    )
    rate: float = setting(
        1.0,
        "The highest mean rate of the frames that the pretrained networks see",
        (0.01, 1000),
        "Hz",
    )


@dataclass(frozen=True)
class OutputConfig(Settings):
    """The settings that decide what is written to the result folder."""

    _prefix = "output."

    labels_every: int = setting(
        1, "Write a label image for every n-th frame; 0 writes none", (0, 1_000_000)
    )
    full_time: float = setting(
        180.0,
        "The time after which video without depth gets only one label image a second",
        (0, 1e9),
        "s",
    )
    whole_frames: bool = setting(
        True, "Store whole frames in the report and as the map's keyframes; false stores none"
    )
    blank_people: bool = setting(True, "Blank the people that are detected in stored whole frames")


@dataclass(frozen=True)
class Config(Settings):
    """All settings of object discovery. A `Config` is immutable; `updated` makes a changed copy."""

    min_score: float = setting(0.25, "The lowest score that makes a proposal an object", (0, 1))
    min_depth: float = setting(0.0, "Proposals nearer than this are left out", (0, 100), "m")
    max_depth: float = setting(6.0, "Proposals farther than this are left out", (0, 100), "m")
    min_size: float = setting(
        0.0, "Proposals whose longest side is shorter than this are left out", (0, 100), "m"
    )
    max_size: float = setting(
        1.5, "Proposals whose longest side is longer than this are left out", (0, 100), "m"
    )
    max_proposals: int = setting(
        20,
        "The maximum number of proposals per frame; all objects are reported in any case",
        (1, 1000),
    )
    use_depth: bool = setting(True, "Use depth; false works from colour alone")
    depth_scale: float = setting(
        0.0, "The depth unit; 0 means millimetres for integers and metres for floats", (0, 10), "m"
    )
    depth_registered: bool = setting(
        False, "Take depth as registered to colour even if its frame id or intrinsics differ"
    )
    correct_offset: bool = setting(
        True, "Detect and correct a misalignment between depth and colour"
    )
    depth_noise: float = setting(
        0.0,
        "The depth error at 1 m, which grows with the distance squared; 0 estimates it",
        (0, 0.1),
        "m",
    )
    use_poses: bool = setting(True, "Use the camera poses that are stored with a recording")
    check_poses: bool = setting(True, "Compare given poses with the motion in the images")
    check_images: bool = setting(
        True, "Refuse depth that seems relative or inverse, and images that seem a stereo pair"
    )
    pair_tolerance: float = setting(
        0.0,
        "How far colour and depth stamps may differ; 0 means half a frame period, at most 0.1 s",
        (0, 5),
        "s",
    )
    fps: float = setting(10.0, "The frame rate of input without time stamps", (0.01, 1000), "Hz")
    detect_period: float = setting(
        0.27,
        "The longest time between detected frames of fast, moving video; 0 detects every frame",
        (0, 0.27),
        "s",
    )
    learned: bool | Literal["auto"] = setting(
        AUTO, "Use the pretrained networks: true, false, or auto if they are on this machine"
    )
    threads: int = setting(2, "The maximum number of threads; results do not depend on it", (1, 64))
    saliency: SaliencyConfig = field(default_factory=SaliencyConfig)
    proposals: ProposalsConfig = field(default_factory=ProposalsConfig)
    tracking: TrackingConfig = field(default_factory=TrackingConfig)
    networks: NetworksConfig = field(default_factory=NetworksConfig)
    output: OutputConfig = field(default_factory=OutputConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, low, high in [
            ("depth", self.min_depth, self.max_depth),
            ("size", self.min_size, self.max_size),
        ]:
            if high <= low:
                raise InputError(
                    f"The setting max_{name} ({high}) must be above min_{name} ({low})."
                )
