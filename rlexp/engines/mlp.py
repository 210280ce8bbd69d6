"""The shape of the MLP and its first weights, which both engines start from."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rlexp.arrays import Array
from rlexp.config.schema import Network
from rlexp.envs.spaces import Spaces

ENCODER_WIDTHS = {"nature": 512, "resnet": 256}


class Tower(NamedTuple):
    """Hidden layers and a linear head, which fills the outputs from `column` on."""

    name: str
    sizes: list[tuple[int, int]]  # (inputs, outputs) of each layer
    column: int


def encoded_size(config: Network, spaces: Spaces) -> int:
    """How many numbers an observation becomes, once its images have passed the encoder."""
    width = ENCODER_WIDTHS.get(config.encoder or "")
    return spaces.features + sum(width or slot.space.size for slot in spaces.images)


def towers(config: Network, spaces: Spaces) -> list[Tower]:
    """The one that acts comes first."""
    remembered = (config.memory or 0) * config.is_recurrent
    body = [encoded_size(config, spaces) + remembered, *(config.hidden or ())]
    policy = spaces.logits + spaces.continuous
    if config.shared:
        return [Tower("shared", list(pairwise([*body, 1 + policy])), 0)]
    return [
        Tower("actor", list(pairwise([*body, policy])), 1),
        Tower("critic", list(pairwise([*body, 1])), 0),
    ]


def count_weights(config: Network, spaces: Spaces) -> int:
    return sum((i + 1) * o for tower in towers(config, spaces) for i, o in tower.sizes)


def initial_weights(config: Network, spaces: Spaces, seed: int) -> dict[str, Array]:
    """Orthogonal, with gain √2 in hidden layers, 1 for the value and 0.01 for the policy."""
    generator = np.random.default_rng(seed)
    weights = {}
    for tower in towers(config, spaces):
        for index, (inputs, outputs) in enumerate(tower.sizes):
            gain = np.full(outputs, math.sqrt(2))
            if index == len(tower.sizes) - 1:
                gain = np.where(tower.column + np.arange(outputs) == 0, 1.0, 0.01)
            matrix = orthogonal(generator, outputs, inputs)
            weights[f"{tower.name}.{index}.weight"] = gain[:, None] * matrix
            weights[f"{tower.name}.{index}.bias"] = np.zeros(outputs)
    if spaces.continuous:
        weights["log_std"] = np.full(spaces.continuous, config.log_std_init)
    return weights


def orthogonal(generator: np.random.Generator, rows: int, columns: int) -> Array:
    q, r = np.linalg.qr(generator.standard_normal((max(rows, columns), min(rows, columns))))
    q *= np.sign(np.diag(r))  # Makes the draw uniform over orthogonal matrices.
    return q if rows >= columns else q.T
