"""Sums over the updates since the last row of metrics."""

import numpy as np

from rlexp.arrays import Array
from rlexp.collect.rollout import Rollout
from rlexp.compiled import jit
from rlexp.learn.objective import MEASURES

# The objective's measures come first.
SAMPLES, NORMS, STEPS, EPISODES, RETURNS, LENGTHS, ROLLOUTS, LAGS, MOST_LAG, SIZE = range(
    len(MEASURES), len(MEASURES) + 10
)


def blank_tally() -> Array:
    return np.zeros(SIZE)


def count_rollout(tally: Array, rollout: Rollout, version: int) -> None:
    """`version` is that of the weights that the rollout's gradient was first applied to."""
    _count(tally, rollout.episodes, rollout.version, version)


@jit
def _count(tally: Array, episodes: Array, acted: Array, version: int) -> None:
    for n in range(episodes.shape[1]):
        for k in range(3):
            tally[EPISODES + k] += episodes[k, n]
        tally[ROLLOUTS] += 1
        tally[LAGS] += version - acted[0, n]
        tally[MOST_LAG] = max(tally[MOST_LAG], version - acted[0, n])


@jit
def move_tally(source: Array, target: Array) -> None:
    for k in range(SIZE):
        target[k] = max(target[k], source[k]) if k == MOST_LAG else target[k] + source[k]
        source[k] = 0.0


def take_means(tally: Array) -> dict[str, float]:
    """And start afresh."""
    sums = tally.tolist()
    tally.fill(0.0)
    means = {name: total / sums[SAMPLES] for name, total in zip(MEASURES, sums, strict=False)}
    means["policy/lag_mean"] = sums[LAGS] / sums[ROLLOUTS]
    means["policy/lag_max"] = int(sums[MOST_LAG])
    if sums[STEPS]:
        means["optim/grad_norm"] = sums[NORMS] / sums[STEPS]
    if episodes := int(sums[EPISODES]):
        means["episode/count"] = episodes
        means["episode/return"] = sums[RETURNS] / episodes
        means["episode/length"] = sums[LENGTHS] / episodes
    return means
