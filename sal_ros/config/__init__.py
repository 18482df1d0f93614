"""Defines every setting once. The command line, ROS parameters and docs derive from these."""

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
