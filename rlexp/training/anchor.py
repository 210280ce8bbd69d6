"""PPO's old policy, where it is not the one that acted (Hilton et al. 2022)."""

import math
from typing import NamedTuple

import numpy as np

from rlexp.arrays import Array, zeros
from rlexp.compiled import jit
from rlexp.config.schema import Algo
from rlexp.envs.spaces import Spaces
from rlexp.learn.distribution import row_size, score
from rlexp.learn.objective import Batch

MAX_WEIGHT = 100.0


class Anchor(NamedTuple):
    """The rule, and room to work out the old policy's probabilities for a minibatch."""

    previous_step: bool
    ewma: bool
    decay: float
    decoupled: bool
    choices: Array
    outputs: Array
    work: Array

    @classmethod
    def of(cls, algo: Algo, spaces: Spaces, minibatch_size: int) -> Anchor:
        previous_step, ewma = algo.old_policy == "previous_step", algo.old_policy == "ewma"
        rows, width = minibatch_size * (previous_step or ewma), row_size(spaces)
        scratch = zeros(rows, width), zeros(width)
        decay, decoupled = algo.ewma_decay or 0.0, bool(algo.decoupled)
        return cls(previous_step, ewma, decay, decoupled, spaces.choices, *scratch)


@jit
def rebase(anchor: Anchor, outputs: Array, batch: Batch, rows: Array) -> None:
    """Make the policy that gave `outputs` the old one for these rows."""
    for i in range(len(rows)):
        at = rows[i]
        batch.old_log_prob[at] = score(anchor.choices, outputs[i], batch.action[at], anchor.work)[0]
        if anchor.decoupled:
            log_weight = batch.old_log_prob[at] - batch.behaviour_log_prob[at]
            batch.weight[at] = min(math.exp(log_weight), MAX_WEIGHT)


@jit
def follow(average: Array, weights: Array, decay: float, count: int) -> None:
    """Take the weights into an average of `count` of them, in which each older one counts less."""
    share = np.float32((1.0 - decay) / (1.0 - decay ** float(count)))
    for i in range(len(weights)):
        average[i] = (np.float32(1) - share) * average[i] + share * weights[i]
