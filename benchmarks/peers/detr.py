"""DETR with a ResNet-50, a detector of COCO's 80 classes, run as its model card shows."""

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessorPil, ResNetConfig

MODEL = "facebook/detr-resnet-50"
# The weights name the backbone's layers as timm does. The same ResNet of transformers is used in
# its place, since timm needs a torchvision that was built for this very PyTorch.
_LAYERS = {
    "model.conv1.": "model.embedder.embedder.convolution.",
    "model.bn1.": "model.embedder.embedder.normalization.",
    **{f"model.layer{n + 1}.": f"model.encoder.stages.{n}.layers." for n in range(4)},
    **{f".conv{n + 1}.": f".layer.{n}.convolution." for n in range(3)},
    **{f".bn{n + 1}.": f".layer.{n}.normalization." for n in range(3)},
    ".downsample.0.": ".shortcut.convolution.",
    ".downsample.1.": ".shortcut.normalization.",
}


class Detr:
    """Detects COCO's classes in a picture, which its processor enlarges to 800 pixels or more."""

    def __init__(self, threads: int) -> None:
        torch.set_num_threads(threads)
        self._processor = DetrImageProcessorPil.from_pretrained(MODEL)
        config = DetrConfig.from_pretrained(MODEL)
        config.backbone_config = ResNetConfig(out_features=["stage4"])
        weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
        self._network, report = DetrForObjectDetection.from_pretrained(
            None,
            config=config,
            state_dict={_renamed(name): each for name, each in weights.items()},
            output_loading_info=True,
        )
        assert not report["missing_keys"], report["missing_keys"]

    @torch.inference_mode()
    def of(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return all 100 boxes (x, y, width, height) in an RGB picture, and their scores."""
        outputs = self._network(**self._processor(images=rgb, return_tensors="pt"))
        (found,) = self._processor.post_process_object_detection(outputs, 0, [rgb.shape[:2]])
        corners = found["boxes"].numpy().reshape(-1, 2, 2).clip(0, rgb.shape[1::-1])
        return np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0]]), found["scores"].numpy()


def _renamed(name: str) -> str:
    for old, new in _LAYERS.items():
        name = name.replace(old, new)
    return name
