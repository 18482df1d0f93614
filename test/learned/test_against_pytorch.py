"""Our graphs against transformers' models, and our head against the one that is fitted."""

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from torch.nn import functional

from sal_ros import Config
from sal_ros.models.boosted_trees import MODELS
from sal_ros.networks.dinov2 import Dinov2
from sal_ros.networks.head import Head, neighbour_similarity
from sal_ros.networks.hub import model_folder
from sal_ros.networks.pixels import as_pixels
from sal_ros.networks.sam import Sam
from sal_ros.networks.siglip import Siglip
from sal_ros.networks.unet import network_input, padded_input
from sal_ros.preprocessing.grid_images import make_grid
from training import head_network
from training.unet import UNet, load_weights

BOXES = np.array([[0.1, 0.2, 0.4, 0.7], [0.5, 0.4, 0.7, 0.6], [0, 0, 1, 1]] * 2, np.float32)


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def cosines(ours, theirs):
    return functional.cosine_similarity(torch.from_numpy(ours), theirs, dim=-1).numpy()


def test_dinov2_in_int8_keeps_the_features(shots):
    folder, pixels = model_folder(Config(), "features"), as_pixels(shots[0].frame.color, 300, 14)
    reference = transformers.Dinov2Model.from_pretrained(folder)
    answer = reference(torch.from_numpy(pixels), output_hidden_states=True)
    layers = functional.layer_norm(answer.hidden_states[8], [384]), answer.last_hidden_state / 2
    theirs, ours = torch.cat(layers, -1)[0, 1:], Dinov2(folder, 1).features(pixels)
    assert ours.shape == (15, 20, 768)
    assert np.linalg.norm(ours.reshape(-1, 768) - theirs.numpy()) < 0.12 * theirs.norm()


def test_the_packaged_int8_u_net_can_be_refitted_from_its_own_weights(shots):
    path = MODELS / "with_depth/network.onnx"
    planes = padded_input(network_input(make_grid(shots[0].frame)))
    (ours,) = onnxruntime.InferenceSession(path).run(None, {"planes": planes})
    load_weights(net := UNet(planes.shape[1]), path, sample := torch.from_numpy(planes))
    theirs = net(sample).numpy()
    assert np.linalg.norm(ours - theirs) < 0.1 * np.linalg.norm(theirs)


def test_the_head_gives_what_the_fitted_one_does(tmp_path):
    from safetensors.torch import save_file

    torch.manual_seed(0)
    reference, features, pixels = (
        head_network.Head(),
        torch.randn(5, 7, 768),
        torch.randn(3, 70, 98),
    )
    similarity = torch.from_numpy(neighbour_similarity(features.numpy()))
    inputs = [x[None] for x in (features.permute(2, 0, 1), similarity.permute(2, 0, 1), pixels)]
    reference(*inputs)  # This moves the statistics of its normalisations.
    save_file(reference.eval().state_dict(), tmp_path / "head")
    theirs = reference(*inputs)
    theirs = theirs._replace(boxes=theirs.boxes / torch.tensor([14, 10, 14, 10]))
    ours = Head(tmp_path / "head", 1).cells(features.numpy(), pixels[None].numpy())
    for our_plane, their_plane in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(our_plane, their_plane[0], atol=1e-4)


def sam_of_another_size(folder):
    """Random weights, with the windows of the large model, and other depths, widths and heads."""
    config = transformers.Sam2Config()
    hiera = config.vision_config.backbone_config
    hiera.hidden_size, hiera.embed_dim_per_stage = 16, [16, 32, 64, 128]
    hiera.blocks_per_stage, hiera.global_attention_blocks = [2, 2, 4, 2], [6]
    hiera.window_size_per_stage, hiera.num_attention_heads_per_stage = [8, 4, 16, 8], [2, 4, 8, 16]
    hiera.window_positional_embedding_background_size = [14, 14]
    config.vision_config.backbone_channel_list = hiera.embed_dim_per_stage[::-1]
    torch.manual_seed(0)
    model = transformers.Sam2Model(config)
    for parameter in model.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("is_default", [True, False])
def test_sam_gives_the_same_masks(is_default, shots, tmp_path):
    folder = model_folder(Config(), "masks") if is_default else sam_of_another_size(tmp_path)
    color, reference = shots[0].frame.color, transformers.Sam2Model.from_pretrained(folder)
    pixels = torch.from_numpy(as_pixels(color, 120, 32))
    sizes = [[side // stride for side in pixels.shape[2:]] for stride in (4, 8, 16)]
    reference.backbone_feature_sizes = sizes
    reference.prompt_encoder.image_embedding_size = sizes[-1]
    boxes = torch.from_numpy(1024 * BOXES)[None]
    theirs = reference(pixels, input_boxes=boxes, multimask_output=False)
    odds, ious = Sam(folder, 1).masks(color, BOXES)
    np.testing.assert_allclose(odds, theirs.pred_masks[0, :, 0], atol=0.01)
    np.testing.assert_allclose(ious, theirs.iou_scores[0, :, 0], atol=1e-3)


def test_siglip_gives_the_same_embeddings_and_scale(shots):
    folder = model_folder(Config(), "language")
    ours, reference = Siglip(folder, 1), transformers.SiglipModel.from_pretrained(folder)
    square = cv2.resize(shots[0].frame.color, (224, 224))
    pixels = torch.from_numpy(square).permute(2, 0, 1)[None] / 127.5 - 1
    assert cosines(ours.of_picture(square), reference.vision_model(pixels).pooler_output) > 0.9999
    text = "a photo of a red mug"
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), pad_token="<pad>"
    )
    tokens = tokenizer([text], padding="max_length", max_length=64, return_tensors="pt").input_ids
    assert cosines(ours.of_texts([text]), reference.text_model(tokens).pooler_output) > 0.9999
    assert ours.scale == pytest.approx(reference.logit_scale.exp().item())
