"""The MLP's forward and backward pass, a block of samples at a time."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64

from rlexp.arrays import Array, load_into, zeros
from rlexp.compiled import inlined, inner, jit
from rlexp.config.schema import Config, Network
from rlexp.engines.fused.kernels import activate, dot, product, through_activation, transpose
from rlexp.engines.fused.layout import block_size, lay_out, name_layers
from rlexp.engines.loss import Loss
from rlexp.engines.mlp import initial_weights, towers
from rlexp.engines.network import POLICY, VALUE
from rlexp.engines.simd import padded
from rlexp.envs.spaces import Spaces
from rlexp.learn.distribution import FORBIDDEN, row_size
from rlexp.learn.normalizer import Normalizer, normalize_row
from rlexp.learn.objective import Batch, Coefficients, Inputs
from rlexp.seeds import derive

# Numba would compile `product` again for each literal among its arguments.
_ZERO: Any = np.int64(0)
_ONE: Any = np.int64(1)


class FusedNetwork(NamedTuple):
    """A `Network` that kernels can call."""

    weights: Array
    gradient: Array
    layers: Array
    block: int
    relu: bool
    loss: Loss
    affine: Array  # The normaliser's.
    limit: float
    log_std: int  # Offset among the weights.
    log_stds: int  # How many; 0 unless actions are continuous.
    transposed: Array  # The inner layers' matrices, for the backward pass.
    zero_row: Array
    masks: Array  # [block, logits], or no columns if the env gives none.
    activations: Array  # [2, ·]: a block's activations, and the loss's slopes in them.
    outputs: Array  # [2, block, row size]: the same for its outputs.

    def named(self, flat: Array) -> dict[str, Array]:
        views = name_layers(self.layers, flat)
        return views | ({"log_std": flat[self.log_std :][: self.log_stds]} if self.log_stds else {})

    def over(self, weights: Array) -> FusedNetwork:
        return self._replace(weights=weights)

    def initialize(self, config: Config, spaces: Spaces) -> None:
        first = initial_weights(config.network, spaces, derive(config.seed, "weights"))
        load_into(self.named(self.weights), first)

    @jit
    def respond(self, obs: Array, memory: Array, outputs: Array) -> None:
        for first in range(0, len(obs), self.block):
            count = min(self.block, len(obs) - first)
            for i in range(count):
                _put_obs(self, i, obs[first + i])
            _forward(self, outputs[first : first + count], int64(POLICY))

    @jit
    def predict(self, inputs: Inputs, rows: Array, outputs: Array, wanted: int) -> None:
        for first in range(0, len(rows), self.block):
            block = rows[first : first + self.block]
            for i in range(len(block)):
                _put_obs(self, i, inputs.obs[block[i]])
            _forward(self, outputs[first : first + len(block)], wanted)

    @jit
    def differentiate(
        self, batch: Batch, rows: Array, coefficients: Coefficients, measures: Array
    ) -> None:
        outputs, slopes, share = self.outputs[0], self.outputs[1], 1.0 / len(rows)
        for i in range(len(self.gradient)):
            self.gradient[i] = 0.0
        for layer in self.layers:
            if layer.source and layer.column < 0:
                matrix, turned = self.weights[layer.weight :], self.transposed[layer.weight :]
                transpose(matrix, turned, layer.in_width, layer.out_width)
        for first in range(0, len(rows), self.block):
            block = rows[first : first + self.block]
            for i in range(len(block)):
                _put_obs(self, i, batch.inputs.obs[block[i]])
            _forward(self, outputs[: len(block)], int64(POLICY + VALUE))
            self.loss.find_slopes(batch, block, coefficients, share, outputs, slopes, measures)
            _backward(self, len(block))


@inlined
def _put_obs(network: FusedNetwork, i: int, obs: Array) -> None:
    row = network.activations[0][i * network.layers[0].in_width :]
    features = network.layers[0].inputs
    normalize_row(network.affine, network.limit, obs, row)
    for j in range(network.affine.shape[1], features):
        row[j] = obs[j]
    for k in range(network.masks.shape[1]):
        network.masks[i, k] = obs[features + k]


@inner
def _forward(network: FusedNetwork, outputs: Array, wanted: int) -> None:
    count, activations, layers = len(outputs), network.activations[0], network.layers
    separate = layers[-1].tower > 0
    for layer in layers:
        if separate and not wanted & (VALUE if layer.tower else POLICY):
            continue
        x = activations[layer.source :]
        matrix, bias = network.weights[layer.weight :], network.weights[layer.bias :]
        width, column = layer.in_width, layer.column
        if column < 0:
            y, shape = activations[layer.target :], (count, layer.inputs, layer.out_width)
            product((x, width, _ONE), matrix, (bias, _ZERO), y, shape)
            activate(y, y, count * layer.out_width, network.relu)
        else:
            for k in range(layer.outputs):
                for i in range(count):
                    outputs[i, column + k] = bias[k] + dot(x, i * width, matrix, k * width, width)
    for j in range(network.log_stds):
        for i in range(count):
            outputs[i, j - network.log_stds] = network.weights[network.log_std + j]
    for k in range(network.masks.shape[1]):
        for i in range(count):
            if not network.masks[i, k]:
                outputs[i, 1 + k] = FORBIDDEN


@inner
def _backward(network: FusedNetwork, count: int) -> None:
    activations, slopes = network.activations[0], network.activations[1]
    output_slopes, row = network.outputs[1], network.outputs.shape[2]
    nothing = (network.zero_row, _ZERO)
    for index in range(len(network.layers) - 1, -1, -1):
        layer = network.layers[index]
        x, x_slopes = activations[layer.source :], slopes[layer.source :]
        gradient, bias_gradient = network.gradient[layer.weight :], network.gradient[layer.bias :]
        width, out_width = layer.in_width, layer.out_width
        if layer.column < 0:
            y, y_slopes = activations[layer.target :], slopes[layer.target :]
            through_activation(y_slopes, y, bias_gradient, count, out_width, network.relu)
            shape = (layer.inputs, count, out_width)
            product((x, _ONE, width), y_slopes, (gradient, out_width), gradient, shape)
            step, matrix = out_width, network.transposed[layer.weight :]
        else:
            y_slopes = output_slopes[0][layer.column :]  # Read with the rows below it.
            _add_columns(output_slopes[:count], layer.column, bias_gradient[: layer.outputs])
            shape = (layer.outputs, count, width)
            product((y_slopes, _ONE, row), x, (gradient, width), gradient, shape)
            step, matrix = row, network.weights[layer.weight :]
        if layer.source:
            shape = (count, layer.outputs, width)
            product((y_slopes, step, _ONE), matrix, nothing, x_slopes, shape)
    log_std_gradient = network.gradient[network.log_std :][: network.log_stds]
    _add_columns(output_slopes[:count], row - network.log_stds, log_std_gradient)


@inner
def _add_columns(matrix: Array, first: int, sums: Array) -> None:
    for k in range(len(sums)):
        column_sum = sums[k]
        for i in range(len(matrix)):
            column_sum += matrix[i, first + k]
        sums[k] = column_sum


def fused_network(config: Network, spaces: Spaces, normalizer: Normalizer) -> FusedNetwork:
    block = block_size(towers(config, spaces))
    layers, log_std, activations = lay_out(towers(config, spaces), block)
    size = log_std + padded(spaces.continuous)
    return FusedNetwork(
        weights=zeros(size),
        gradient=zeros(size),
        layers=layers,
        block=block,
        relu=config.activation == "relu",
        loss=Loss.of(spaces),
        affine=normalizer.affine,
        limit=normalizer.limit,
        log_std=log_std,
        log_stds=spaces.continuous,
        transposed=zeros(size),
        zero_row=zeros(layers["in_width"].max()),
        masks=zeros(block, spaces.masked * spaces.logits),
        activations=zeros(2, activations),
        outputs=zeros(2, block, row_size(spaces)),
    )
