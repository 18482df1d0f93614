"""Every setting, defined once. The CLI, ROS parameters and the docs derive from these classes."""

from sal_ros.config.discovery import Config, OutputConfig, ProposalsConfig, TrackingConfig
from sal_ros.config.saliency import SaliencyConfig

__all__ = ["Config", "OutputConfig", "ProposalsConfig", "SaliencyConfig", "TrackingConfig"]
