"""Every setting, defined once. The CLI, ROS parameters and the docs derive from these classes."""

from sal_ros.config.discovery import (
    Config,
    NetworksConfig,
    OutputConfig,
    ProposalsConfig,
    TrackingConfig,
)
from sal_ros.config.saliency import SaliencyConfig
from sal_ros.config.workspace import Workspace

__all__ = [
    "Config",
    "NetworksConfig",
    "OutputConfig",
    "ProposalsConfig",
    "SaliencyConfig",
    "TrackingConfig",
    "Workspace",
]
