"""Gradient clipping and the optimiser's step, over either engine's flat arrays."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlexp.arrays import Array, zeros
from rlexp.compiled import expose_methods, inner, jit
from rlexp.config.schema import Algo
from rlexp.engines.simd import LANES, PADDING, load, multiply_add, square_root, store, total
from rlexp.errors import RunFailure

expose_methods("step")


class Optimizer(NamedTuple):
    """Adam. RMSprop is the same without momentum or bias correction."""

    weights: Array
    gradient: Array
    mean: Array
    mean_square: Array
    steps: Array  # [1]
    mean_decay: float
    square_decay: float
    corrects_bias: bool
    epsilon: float
    max_norm: float

    @classmethod
    def of(cls, algo: Algo, weights: Array, gradient: Array) -> Optimizer:
        assert algo.optimizer_eps is not None
        rule = (0.9, 0.999, True) if algo.optimizer == "adam" else (0.0, 0.99, False)
        state = zeros(len(weights)), zeros(len(weights)), np.zeros(1, np.int64)
        max_norm = algo.max_grad_norm or math.inf
        return cls(weights, gradient, *state, *rule, algo.optimizer_eps, max_norm)

    def state(self, named: Callable[[Array], dict[str, Array]]) -> dict[str, Array]:
        return {
            f"{moment}/{name}": view
            for moment in ("mean", "mean_square")
            for name, view in named(getattr(self, moment)).items()
        } | {"steps": self.steps}

    @jit
    def step(self, lr: float) -> float:
        """Returns the gradient's norm before clipping."""
        norm = math.sqrt(squared_norm(self.gradient))
        if not math.isfinite(norm):
            raise RunFailure("training diverged: the gradient is not finite")
        shrink = min(1.0, self.max_norm / (norm + 1e-6))
        self.steps[0] += 1
        square_scale = 1.0
        if self.corrects_bias:
            lr /= 1.0 - self.mean_decay ** float(self.steps[0])
            square_scale /= 1.0 - self.square_decay ** float(self.steps[0])
        for i in range(0, len(self.weights), LANES):
            gradient = load(self.gradient, i, LANES) * shrink
            mean = _blend(load(self.mean, i, LANES), gradient, self.mean_decay)
            square = _blend(
                load(self.mean_square, i, LANES), gradient * gradient, self.square_decay
            )
            direction = mean / (square_root(square * square_scale) + self.epsilon)
            store(self.mean, i, mean)
            store(self.mean_square, i, square)
            store(self.weights, i, multiply_add(direction, -lr, load(self.weights, i, LANES)))
        return norm


@inner
def _blend(average: Array, latest: Array, decay: float) -> Array:
    return multiply_add(average, decay, latest * (1.0 - decay))


@inner
def squared_norm(flat: Array) -> float:
    """Of an array whose length is `padded`."""
    first = load(flat, 0, PADDING)
    sums = first * first
    for i in range(PADDING, len(flat), PADDING):
        values = load(flat, i, PADDING)
        sums = multiply_add(values, values, sums)
    return float(total(sums))
