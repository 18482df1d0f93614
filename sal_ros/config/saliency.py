"""Defines the settings of the saliency methods."""

from dataclasses import dataclass

from sal_ros.config.base import Settings, setting
from sal_ros.errors import InputError, unknown_name

COLOR_SPACES = ("opponent", "opponent-shifted", "lab")
FUSIONS = ("mean", "max", "uniqueness")


@dataclass(frozen=True)
class SaliencyConfig(Settings):
    """The settings that choose a saliency method and tune it."""

    _prefix = "saliency."

    method: str = setting(
        "vocus2-fast",
        "The saliency method: vocus2-fast, vocus2, vocus2-segments, manifold-ranking, "
        "random-walk, multilevel, sparse, spectral, elm or melm",
    )
    center_sigma: float = setting(
        3.0, "The sigma of VOCUS2's centre blur", (0.1, 20), "pixels at 640x480"
    )
    surround_sigma: float = setting(
        13.0, "The sigma of VOCUS2's surround blur", (0.2, 100), "pixels at 640x480"
    )
    color_space: str = setting("opponent", "VOCUS2's channels: opponent, opponent-shifted or lab")
    feature_fusion: str = setting("mean", "How VOCUS2 fuses its scales: mean, max or uniqueness")
    conspicuity_fusion: str = setting(
        "mean", "How VOCUS2 fuses its features and channels: mean, max or uniqueness"
    )
    orientation: bool = setting(False, "Add edges at four angles to VOCUS2's features")
    combine_features: bool = setting(
        False, "Let colour count as one channel of VOCUS2, and orientation as another"
    )
    center_bias: bool = setting(False, "Fade vocus2 and vocus2-fast towards the image border")
    segments_center_bias: bool = setting(True, "Fade vocus2-segments towards the image border")
    binarize: bool = setting(
        False, "Turn the saliency map into a mask of 0 and 1 at Otsu's threshold"
    )
    prior: str = setting("manifold-ranking", "The method whose map elm learns from")
    # The two graph methods mostly agree, so together they get only half of the weight.
    priors: str = setting(
        "sparse,sparse,multilevel,spectral",
        "The comma-separated methods that melm integrates; one named twice counts double",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.surround_sigma <= self.center_sigma:
            raise InputError(
                f"The setting saliency.surround_sigma ({self.surround_sigma}) must be above "
                f"saliency.center_sigma ({self.center_sigma})."
            )
        choices = {
            "color_space": COLOR_SPACES,
            "feature_fusion": FUSIONS,
            "conspicuity_fusion": FUSIONS,
        }
        for name, known in choices.items():
            if getattr(self, name) not in known:
                raise unknown_name(self._prefix + name, getattr(self, name), known)


# The settings of VOCUS2's authors, named after the datasets that they were chosen for.
VOCUS2_PRESETS = {
    "msra": SaliencyConfig(),
    "coffee-machine": SaliencyConfig(center_sigma=2, surround_sigma=6),
    "kitchen": SaliencyConfig(center_sigma=1, surround_sigma=2),
}
