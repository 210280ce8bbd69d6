"""The interquartile mean over seeds, and its interval."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import norm, trim_mean

TRIM = 0.25
MIN_SEEDS_FOR_INTERVAL = 5
# Fewer seeds miss a whole quarter of the population more often than one time in ten.
MIN_SEEDS_TO_SEE_TAILS = 9
# So their interval is widened by this share of the scores' range, chosen by simulation.
_MARGINS = {5: 0.7, 6: 0.3, 7: 0.15, 8: 0.05}
_Z = float(norm.ppf(0.975))


@dataclass(frozen=True)
class Estimate:
    """Arrays shaped like one seed's scores. What cannot be estimated is NaN."""

    iqm: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def estimate(scores: ArrayLike) -> Estimate:
    """The IQM of `scores`, [seeds] or [seeds, points], with a 95% interval.

    There is no interval below MIN_SEEDS_FOR_INTERVAL, nor below MIN_SEEDS_TO_SEE_TAILS where all
    the seeds tie, since a tie gives no scale for the scores that were not seen.
    """
    values = np.sort(np.asarray(scores, dtype=np.float64), axis=0)
    iqm = low = high = np.full(values.shape[1:], np.nan)
    if len(values):
        cut = int(TRIM * len(values))
        # The mean of equal numbers can round to just outside them, and so outside the interval.
        iqm = np.asarray(np.clip(trim_mean(values, TRIM, axis=0), values[cut], values[-1 - cut]))
    if len(values) >= MIN_SEEDS_FOR_INTERVAL:
        low, high = _lower_bound(values), np.asarray(0 - _lower_bound(-values[::-1]))  # never -0.0
    return Estimate(iqm, low, high)


def _lower_bound(ordered: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean of the middle half of the ranks, after sliding that window down by its error.

    The share of seeds below any score has a standard error of at most 0.5 / sqrt(seeds), whatever
    the distribution. Unlike a t interval, this sees how far out the trimmed seeds lie.
    """
    seeds = len(ordered)
    shift = _Z * 0.5 / np.sqrt(seeds)
    edges = np.linspace(0, 1, seeds + 1)
    weights = np.diff(np.clip(edges, TRIM - shift, 1 - TRIM - shift)) / (1 - 2 * TRIM)
    # The part of the window that slides off the end falls to the lowest score. Measuring from the
    # window's first score does that, and keeps the bound exact when the window holds only ties.
    first = ordered[np.flatnonzero(weights)[0]]
    bound = first + weights @ (ordered - first)
    if seeds < MIN_SEEDS_TO_SEE_TAILS:
        spread = ordered[-1] - ordered[0]
        is_limit = ordered[0] == ordered[1]  # a shared extreme is taken for a floor or a cap
        bound = np.where(is_limit, bound, bound - _MARGINS[seeds] * spread)
        bound = np.where(spread > 0, bound, np.nan)
    return np.asarray(bound)
