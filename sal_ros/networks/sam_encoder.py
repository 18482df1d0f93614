"""The graph of SAM 2's image encoder: Hiera (Ryali et al. 2023) of any size, and its neck.

Images inside it have the shape height x width x channels.
"""

from typing import Any, NamedTuple

import numpy as np

from sal_ros.networks.graph import Graph, Value


class _Block(NamedTuple):
    name: str
    width: int  # channels of its output
    heads: int
    window: int  # the side of the squares within which tokens attend; 0 for the whole image
    pools: bool  # True if it halves the image's sides


def encode_image(graph: Graph, config: dict[str, Any]) -> list[Value]:
    """Add the encoder, with the input `pixels`. Return its features at strides 4, 8 and 16.

    `config` is the `vision_config` of the model's config.json.
    """
    stages = _hiera(graph, graph.input("pixels", 1, 3, None, None), config["backbone_config"])
    levels: list[Value] = []
    for index, stage in enumerate(reversed(stages)):
        level = graph.linear(stage, f"vision_encoder.neck.convs.{index}")
        if levels and len(stages) - 1 - index in config["fpn_top_down_levels"]:
            level = graph.add(level, graph.op("Resize", levels[0], "", [2.0, 2.0, 1.0]))
        levels.insert(0, level)
    without_prompt = (
        graph.weights["no_memory_embedding"] + graph.weights["prompt_encoder.no_mask_embed.weight"]
    )
    return [
        graph.linear(levels[0], "mask_decoder.conv_s0"),
        graph.linear(levels[1], "mask_decoder.conv_s1"),
        graph.add(levels[2], without_prompt),
    ]


def _hiera(graph: Graph, pixels: Value, config: dict[str, Any]) -> list[Value]:
    """Return the output of each stage."""
    name, stages, index = "vision_encoder.backbone", [], 0
    x = _patches(graph, pixels, name, config)
    for stage, count in enumerate(config["blocks_per_stage"]):
        for place in range(count):
            pools = stage > 0 and place == 0
            is_global = index in config["global_attention_blocks"]
            block = _Block(
                f"{name}.blocks.{index}",
                config["embed_dim_per_stage"][stage],
                config["num_attention_heads_per_stage"][stage],
                0 if is_global else config["window_size_per_stage"][stage - pools],
                pools,
            )
            x, index = _block(graph, x, block), index + 1
        stages.append(x)
    return stages


def _patches(graph: Graph, pixels: Value, name: str, config: dict[str, Any]) -> Value:
    projection = graph.weights.layer(f"{name}.patch_embed.projection")
    strides, pads = config["patch_stride"], 2 * config["patch_padding"]
    x = graph.op("Conv", pixels, *projection, strides=strides, pads=pads)
    tile = graph.weights[f"{name}.pos_embed_window"]
    tiles = graph.op("Tile", tile, graph.op("Div", graph.op("Shape", x), tile.shape))
    positions = graph.add(graph.resized_like(graph.weights[f"{name}.pos_embed"], x), tiles)
    return graph.transpose(graph.op("Squeeze", graph.add(x, positions), [0]), 1, 2, 0)


def _block(graph: Graph, x: Value, block: _Block) -> Value:
    normed = graph.layer_norm(x, f"{block.name}.layer_norm1")
    if block.pools:
        x = _pooled(graph, graph.linear(normed, f"{block.name}.proj"), block.width)
    x = graph.add(x, graph.linear(_attention(graph, normed, block), f"{block.name}.attn.proj"))
    normed = graph.layer_norm(x, f"{block.name}.layer_norm2")
    hidden = graph.op("Gelu", graph.linear(normed, f"{block.name}.mlp.proj_in"))
    return graph.add(x, graph.linear(hidden, f"{block.name}.mlp.proj_out"))


def _attention(graph: Graph, x: Value, block: _Block) -> Value:
    """Attend within windows. Padding comes after the projections, which saves their work on it."""
    weights, biases = (np.split(each, 3) for each in graph.weights.layer(f"{block.name}.attn.qkv"))
    width, side = block.width, block.window // (2 if block.pools else 1)
    query = graph.affine(x, weights[0], biases[0])
    query = _pooled(graph, query, width) if block.pools else query
    # The keys' bias changes no attention, and the values' can be added afterwards. Without them,
    # padding with zeros here is the same as padding before the projections.
    key, value = (
        _windows(graph, graph.affine(x, weight, np.zeros(width)), block.window, width)
        for weight in weights[1:]
    )
    queries = _windows(graph, query, side, width)
    tokens = graph.attention(queries, key, value, block.heads, width)
    return graph.add(_from_windows(graph, tokens, query, side, width), biases[2])


def _pooled(graph: Graph, x: Value, width: int) -> Value:
    """Take the maximum over each square of 2x2."""
    for _ in range(2):
        pairs = graph.reshape(x, 0, -1, 2 * width)
        x = graph.op("Max", graph.slice(pairs, 2, 0, width), graph.slice(pairs, 2, width))
        x = graph.transpose(x, 1, 0, 2)
    return x


def _windows(graph: Graph, image: Value, side: int, width: int) -> Value:
    """Cut an image into windows x tokens x channels, column by column, padded with zeros."""
    if not side:
        return graph.reshape(image, 1, -1, width)
    lacking = graph.op("Mod", graph.op("Neg", graph.op("Shape", image)), [side, side, 1])
    padded = graph.op("Pad", image, graph.op("Concat", [0, 0, 0], lacking, axis=0))
    columns = graph.transpose(graph.reshape(padded, 0, -1, side * width), 1, 0, 2)
    return graph.reshape(columns, -1, side * side, width)


def _from_windows(graph: Graph, windows: Value, like: Value, side: int, width: int) -> Value:
    """Join windows into an image with the shape of `like`."""
    shape = graph.op("Shape", like)
    if not side:
        return graph.op("Reshape", windows, shape)
    across = graph.op("Div", graph.add(graph.slice(shape, 0, 1, 2), [side - 1]), [side])
    columns = graph.op("Reshape", windows, graph.op("Concat", across, [-1, side * width], axis=0))
    padded = graph.reshape(graph.transpose(columns, 1, 0, 2), 0, -1, width)
    return graph.op("Slice", padded, [0, 0, 0], shape)
