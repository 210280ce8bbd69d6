"""Where each layer's weights and activations lie in the fused engine's flat arrays.

Rows are padded to whole vectors. The padding starts at zero and gets no gradient, so it stays so.
"""

import numpy as np

from rlexp.arrays import Array
from rlexp.engines.mlp import Tower
from rlexp.engines.simd import padded

LAYER = np.dtype(
    [
        (name, np.int64)
        for name in (
            "tower",
            "column",  # A head's first column of outputs; -1 for a hidden layer.
            "inputs",
            "outputs",
            "in_width",  # Padded.
            "out_width",
            "weight",  # Offset of [inputs, out_width] if hidden, or [outputs, in_width] if a head.
            "bias",
            "source",  # Offset of the input among the activations; 0 is the observation.
            "target",
        )
    ]
)


def block_size(towers: list[Tower]) -> int:
    """How many samples pass through together. Narrow layers' activations should stay in cache,
    and wide layers' weights should be fetched seldom."""
    widest = max(outputs for tower in towers for _, outputs in tower.sizes)
    return 66 if widest <= 64 else 192


def lay_out(towers: list[Tower], block: int) -> tuple[Array, int, int]:
    """The table of layers, the number of weights, and the number of activations."""
    layers, weights, activations = [], 0, block * padded(towers[0].sizes[0][0])
    for number, tower in enumerate(towers):
        source = 0
        for index, (inputs, outputs) in enumerate(tower.sizes):
            in_width, out_width = padded(inputs), padded(outputs)
            is_head = index == len(tower.sizes) - 1
            # Inner layers are transposed, so their rows are padded as well.
            size = outputs * in_width if is_head else (in_width if index else inputs) * out_width
            shape = (inputs, outputs, in_width, out_width)
            offsets = (weights, weights + size, source, activations)
            layers.append((number, tower.column if is_head else -1, *shape, *offsets))
            weights += size + out_width
            source, activations = activations, activations + block * out_width
    return np.array(layers, LAYER), weights, activations


def name_layers(layers: Array, flat: Array) -> dict[str, Array]:
    """Views without the padding, with matrices as [outputs, inputs]."""
    names = ("actor", "critic") if layers["tower"].any() else ("shared",)
    views = {}
    for tower, name in enumerate(names):
        for index, layer in enumerate(layers[layers["tower"] == tower]):
            memory = flat[layer["weight"] : layer["bias"]]
            if layer["column"] < 0:
                matrix = memory.reshape(-1, layer["out_width"]).T
            else:
                matrix = memory.reshape(-1, layer["in_width"])
            views[f"{name}.{index}.weight"] = matrix[: layer["outputs"], : layer["inputs"]]
            views[f"{name}.{index}.bias"] = flat[layer["bias"] :][: layer["outputs"]]
    return views
