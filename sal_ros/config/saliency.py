"""The settings of the saliency methods."""

from dataclasses import dataclass

from sal_ros.config.base import Settings, setting
from sal_ros.errors import InputError


@dataclass(frozen=True)
class SaliencyConfig(Settings):
    _prefix = "saliency."

    method: str = setting("vocus2-fast", "The saliency method: vocus2-fast or vocus2")
    center_sigma: float = setting(3.0, "VOCUS2's centre blur", (0.1, 20), "pixels at 640x480")
    surround_sigma: float = setting(13.0, "VOCUS2's surround blur", (0.2, 100), "pixels at 640x480")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.surround_sigma <= self.center_sigma:
            raise InputError(
                f"The setting saliency.surround_sigma ({self.surround_sigma}) must be above "
                f"saliency.center_sigma ({self.center_sigma})."
            )
