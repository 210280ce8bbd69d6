"""The action distribution of one sample, from the network's row of outputs.

A row is [value, logits...] for Discrete actions, and [value, means..., log stds...] for Box.
`choices` is the number of logits, or 0 for Box. `work` is a scratch row of the same length.
"""

import math

from rlexp.arrays import Array
from rlexp.compiled import inner
from rlexp.envs.spaces import Spaces
from rlexp.noise import normal, uniform

HALF_LOG_TAU = 0.5 * math.log(math.tau)


def row_size(spaces: Spaces) -> int:
    return 1 + (spaces.action_choices or 2 * spaces.action_size)


@inner
def _softmax(row: Array, work: Array) -> tuple[int, float]:
    """Put the probabilities in `work`. Returns the likeliest column and log Σ exp(logit)."""
    best = 1
    for k in range(2, len(row)):
        best = k if row[k] > row[best] else best
    total = work[0] = 0.0
    for k in range(1, len(row)):
        work[k] = math.exp(row[k] - row[best])
        total += work[k]
    for k in range(1, len(row)):
        work[k] /= total
    return best, row[best] + math.log(total)


@inner
def score(choices: int, row: Array, action: Array, work: Array) -> tuple[float, float]:
    """The action's log-probability, and the entropy. Leaves in `work` what `chain` needs."""
    log_prob = entropy = 0.0
    if choices:
        _, log_total = _softmax(row, work)
        for k in range(1, len(row)):
            entropy += work[k] * (log_total - row[k])
        return row[1 + int(action[0])] - log_total, entropy
    size = len(action)
    for j in range(size):
        log_std = row[1 + size + j]
        precision = math.exp(-log_std)
        z = (action[j] - row[1 + j]) * precision
        log_prob -= 0.5 * z * z + log_std + HALF_LOG_TAU
        entropy += log_std + HALF_LOG_TAU + 0.5
        work[1 + j], work[1 + size + j] = z * precision, z * z - 1.0
    return log_prob, entropy


@inner
def chain(
    choices: int,
    row: Array,
    action: Array,
    work: Array,
    scores: tuple[float, float],
    slopes: tuple[float, float],
) -> None:
    """After `score`: turn the loss's slopes in (log-probability, entropy) into its slopes in the
    distribution's parameters, which replace what is in `work`."""
    (log_prob, entropy), (by_log_prob, by_entropy) = scores, slopes
    if choices:
        taken = 1 + int(action[0])
        offset = log_prob - row[taken] + entropy
        for k in range(1, len(row)):
            through_entropy = -work[k] * (row[k] + offset)
            work[k] = by_log_prob * ((k == taken) - work[k]) + by_entropy * through_entropy
    else:
        for k in range(1, len(row)):
            work[k] = by_log_prob * work[k] + by_entropy * (k > len(action))


@inner
def sample(choices: int, row: Array, key: int, mode: bool, action: Array, work: Array) -> float:
    """Draw an action, or take the likeliest if `mode`, and return its log-probability."""
    if choices:
        chosen, log_total = _softmax(row, work)
        if not mode:
            remaining = uniform(key, 0)
            for k in range(1, len(row)):
                remaining -= work[k]
                if remaining < 0.0:
                    chosen = k
                    break
        action[0] = chosen - 1
        return row[chosen] - log_total
    size = len(action)
    for j in range(size):
        action[j] = row[1 + j] + (0.0 if mode else math.exp(row[1 + size + j]) * normal(key, j))
    return score(choices, row, action, work)[0]
