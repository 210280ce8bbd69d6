"""Why more envs help: how noisy a batch's gradient is, and how much of the batch is news.

The batch is cut into groups twice. The spread of the gradients of groups of whole envs gives S,
where the variance of a gradient over b samples is S / b, correlations in time included. Groups of
shuffled samples give the S₀ that independent samples would have. With G the true gradient:

    noise scale = S / |G|²  (McCandlish et al. 2018)        effective samples = B × S₀ / S
"""

import math
from collections.abc import Callable

import numpy as np

from rlexp.arrays import Array

GROUPS = 8
_DECAY = 0.8  # One measurement is very noisy, so S, S₀ and |G|² are each smoothed.
_COST_SHARE = 0.02
_CALL_COST = 64  # What asking for a gradient costs beyond its samples, in samples.


def affordable_period(samples: int, epochs: int) -> int:
    """How many updates apart measurements must be to cost a small share of the learning."""
    return math.ceil(2 * (samples + GROUPS * _CALL_COST) / (_COST_SHARE * samples * epochs))


class GradientNoise:
    def __init__(self, steps: int, copies: int) -> None:
        """For batches of at least two samples, in time-major order."""
        by_copy = np.arange(steps * copies).reshape(steps, copies).T
        # A single copy can only be cut in time, which misses correlations that outlast a piece.
        whole = by_copy if copies > 1 else by_copy[0]
        self._groups = [part.ravel() for part in np.array_split(whole, min(GROUPS, len(whole)))]
        self._sizes = np.array([len(group) for group in self._groups])
        self.smoothed = np.zeros(3)  # S, S₀, |G|², up to a common factor.

    def measure(self, mean_gradient: Callable[[Array], Array], seed: int) -> None:
        samples = self._sizes.sum()
        shuffled = np.random.default_rng(seed).permutation(samples)
        noise, squared_mean = self._spread(mean_gradient, self._groups)
        independent, _ = self._spread(mean_gradient, np.split(shuffled, self._sizes.cumsum()[:-1]))
        # Shuffled groups see the variance around this batch's mean, which is short by its own.
        independent += (noise - independent) / samples
        self.smoothed *= _DECAY
        self.smoothed += noise, independent, squared_mean - noise / samples

    def metrics(self, samples_per_update: int) -> dict[str, float]:
        """The noise scale is left out while the gradient cannot be told from zero."""
        noise, independent, signal = self.smoothed.tolist()
        metrics = {}
        if noise > 0:
            metrics["batch/effective_samples"] = samples_per_update * independent / noise
        if signal > 0:
            metrics["batch/noise_scale"] = noise / signal
        return metrics

    def _spread(
        self, mean_gradient: Callable[[Array], Array], groups: list[Array]
    ) -> tuple[float, float]:
        """An unbiased S, and the squared norm of the whole batch's gradient."""
        gradients = np.array([mean_gradient(rows).astype(np.float64) for rows in groups])
        mean = self._sizes @ gradients / self._sizes.sum()
        gradients -= mean
        squares = np.einsum("ij,ij->i", gradients, gradients)
        return self._sizes @ squares / (len(groups) - 1), mean @ mean
