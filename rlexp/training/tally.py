"""Sums over the updates since the last row of metrics."""

from collections.abc import Sequence

import numpy as np

from rlexp.arrays import Array
from rlexp.collect.rollout import Rollout
from rlexp.compiled import jit
from rlexp.learn.objective import MEASURES

# The objective's measures come first, and a rollout's totals last.
SAMPLES, NORMS, STEPS, ROLLOUTS, LAGS, MOST_LAG, TOTALS = range(len(MEASURES), len(MEASURES) + 7)


def blank_tally(totals: int = 0) -> Array:
    return np.zeros(TOTALS + totals)


def count_rollout(tally: Array, rollout: Rollout, version: int) -> None:
    """`version` is that of the weights that the rollout's gradient was first applied to."""
    _count(tally, rollout.totals, rollout.version, version)


@jit
def _count(tally: Array, totals: Array, acted: Array, version: int) -> None:
    for n in range(totals.shape[1]):
        for k in range(totals.shape[0]):
            tally[TOTALS + k] += totals[k, n]
        tally[ROLLOUTS] += 1
        tally[LAGS] += version - acted[0, n]
        tally[MOST_LAG] = max(tally[MOST_LAG], version - acted[0, n])


@jit
def move_tally(source: Array, target: Array) -> None:
    for k in range(len(source)):
        target[k] = max(target[k], source[k]) if k == MOST_LAG else target[k] + source[k]
        source[k] = 0.0


def take_means(tally: Array, info_keys: Sequence[str]) -> dict[str, float]:
    """And start afresh."""
    sums = tally.tolist()
    tally.fill(0.0)
    means = {name: total / sums[SAMPLES] for name, total in zip(MEASURES, sums, strict=False)}
    means["policy/lag_mean"] = sums[LAGS] / sums[ROLLOUTS]
    means["policy/lag_max"] = int(sums[MOST_LAG])
    if sums[STEPS]:
        means["optim/grad_norm"] = sums[NORMS] / sums[STEPS]
    episodes, returns, lengths, *noted = sums[TOTALS:]
    if episodes:
        means["episode/count"] = int(episodes)
        means["episode/return"], means["episode/length"] = returns / episodes, lengths / episodes
    names = [f"{group}/{key}" for key in info_keys for group in ("info", "final_info")]
    for name, count, total in zip(names, noted[::2], noted[1::2], strict=True):
        if count:
            means[name] = total / count
    return means
