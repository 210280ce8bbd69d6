"""The action distribution of one sample, from the network's row of outputs.

A row is [value | logits | means | log stds]. An action makes some choices, each among as many
options as `choices` says, and has some continuous values; all are drawn independently.
`work` is a scratch row of the same length. `score` and `chain` never branch on a number, so each
element may also be a vector of several samples.
"""

import math

from rlexp.arrays import Array
from rlexp.compiled import inlined
from rlexp.envs.spaces import Spaces
from rlexp.noise import normal, uniform

HALF_LOG_TAU = 0.5 * math.log(math.tau)
FORBIDDEN = -1e9  # The logit of a masked option. Its probability is exactly 0.


def row_size(spaces: Spaces) -> int:
    return 1 + spaces.logits + 2 * spaces.continuous


@inlined
def _softmax(row: Array, first: int, end: int, work: Array) -> float:
    """Put the probabilities in `work`, and return log Σ exp(logit)."""
    largest, total = row[first], 0.0 * row[first]
    for k in range(first + 1, end):
        largest = max(largest, row[k])
    for k in range(first, end):
        work[k] = math.exp(row[k] - largest)
        total += work[k]
    for k in range(first, end):
        work[k] /= total
    return largest + math.log(total)


@inlined
def _score_normal(row: Array, first: int, values: Array, work: Array) -> tuple[float, float]:
    log_prob = entropy = 0.0 * row[1]
    size = len(values)
    for j in range(size):
        log_std = row[first + size + j]
        precision = math.exp(-log_std)
        z = (values[j] - row[first + j]) * precision
        log_prob -= 0.5 * z * z + log_std + HALF_LOG_TAU
        entropy += log_std + HALF_LOG_TAU + 0.5
        work[first + j], work[first + size + j] = z * precision, z * z - 1.0
    return log_prob, entropy


@inlined
def score(choices: Array, row: Array, action: Array, work: Array) -> tuple[float, float]:
    """The action's log-probability, and the entropy. Leaves in `work` what `chain` needs."""
    means = len(row) - 2 * (len(action) - len(choices))
    log_prob, entropy = _score_normal(row, means, action[len(choices) :], work)
    end = 1
    for c in range(len(choices)):
        first, end = end, end + choices[c]
        log_total = _softmax(row, first, end, work)
        for k in range(first, end):
            entropy += work[k] * (log_total - row[k])
            log_prob += (action[c] == k - first) * (row[k] - log_total)
    return log_prob, entropy


@inlined
def chain(
    choices: Array, row: Array, action: Array, work: Array, slopes: tuple[float, float]
) -> None:
    """After `score`: turn the loss's slopes in (log-probability, entropy) into its slopes in the
    distribution's parameters, which replace what is in `work`."""
    by_log_prob, by_entropy = slopes
    end = 1
    for c in range(len(choices)):
        first, end = end, end + choices[c]
        mean_logit = 0.0 * row[first]
        for k in range(first, end):
            mean_logit += work[k] * row[k]
        for k in range(first, end):
            through_entropy = work[k] * (mean_logit - row[k])
            taken = action[c] == k - first
            work[k] = by_log_prob * (taken - work[k]) + by_entropy * through_entropy
    log_stds = len(row) - (len(action) - len(choices))
    for k in range(end, len(row)):
        work[k] = by_log_prob * work[k] + by_entropy * (k >= log_stds)


@inlined
def sample(choices: Array, row: Array, key: int, mode: bool, action: Array, work: Array) -> float:
    """Draw an action, or take the likeliest if `mode`, and return its log-probability."""
    values = action[len(choices) :]
    size = len(values)
    means = len(row) - 2 * size
    for j in range(size):
        spread = 0.0 if mode else math.exp(row[means + size + j]) * normal(key, j)
        values[j] = row[means + j] + spread
    log_prob, end = _score_normal(row, means, values, work)[0], 1
    for c in range(len(choices)):
        first, end = end, end + choices[c]
        log_total, chosen = _softmax(row, first, end, work), first
        for k in range(first + 1, end):
            chosen = k if row[k] > row[chosen] else chosen
        if not mode:
            remaining = uniform(key, 2 * size + c)  # Each normal took two numbers.
            for k in range(first, end):
                remaining -= work[k]
                if remaining < 0.0:
                    chosen = k
                    break
        action[c] = chosen - first
        log_prob += row[chosen] - log_total
    return log_prob
