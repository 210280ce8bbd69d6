"""The interquartile mean over seeds, and its interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

TRIM = 0.25
MIN_SEEDS_FOR_INTERVAL = 5
# Fewer seeds miss a whole quarter of the population more often than one time in ten.
MIN_SEEDS_TO_SEE_TAILS = 9
# So their interval is widened by this share of the scores' range, chosen by simulation.
_MARGINS = {5: 0.7, 6: 0.3, 7: 0.15, 8: 0.05}
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """Arrays shaped like one seed's scores. What cannot be estimated is NaN."""

    iqm: Floats
    low: Floats
    high: Floats


def estimate(scores: ArrayLike) -> Estimate:
    """The IQM of `scores`, [seeds] or [seeds, points], with a 95% interval.

    There is no interval below MIN_SEEDS_FOR_INTERVAL, nor below MIN_SEEDS_TO_SEE_TAILS where all
    the seeds tie, since a tie gives no scale for the scores that were not seen.
    """
    values = np.sort(np.asarray(scores, dtype=np.float64), axis=0)
    iqm = low = high = np.full(values.shape[1:], np.nan)
    if len(values):
        cut = int(TRIM * len(values))
        middle = values[cut : len(values) - cut]
        # Measured from its first score, the mean of equal numbers cannot round to outside them.
        iqm = np.asarray(middle[0] + (middle - middle[0]).mean(axis=0))
    if len(values) >= MIN_SEEDS_FOR_INTERVAL:
        low, high = _lower_bound(values), np.asarray(0 - _lower_bound(-values[::-1]))  # never -0.0
    return Estimate(iqm, low, high)


def estimate_amount(amounts: ArrayLike) -> Estimate:
    """`estimate` for [seeds] amounts that are never negative, and infinite if out of reach.

    The IQM is infinite if trimming leaves an infinite amount, and the upper end if any could count.
    """
    values = np.asarray(amounts, dtype=np.float64)
    beyond = int(np.isinf(values).sum())
    if beyond > int(TRIM * len(values)):
        return Estimate(np.asarray(np.inf), np.asarray(np.nan), np.asarray(np.nan))
    values = np.minimum(values, values.max(where=np.isfinite(values), initial=0))
    known = estimate(values)
    low = np.maximum(known.low, 0)
    if len(values) in _MARGINS and values.min() > 0:
        # A margin would often reach zero. The geometric IQM is lower, so its bound is one too.
        low = np.minimum(np.exp(estimate(np.log(values)).low), known.iqm)
    is_open = beyond and _window(len(values))[:beyond].any() and not np.isnan(known.high)
    return Estimate(known.iqm, low, np.asarray(np.inf if is_open else known.high))


def estimate_stratified(strata: Sequence[Floats]) -> Estimate:
    """The IQM of a mix in which each stratum, [seeds], weighs the same whatever its seeds."""
    scores = np.concatenate(strata)
    shares = np.concatenate([np.full(len(s), 1 / len(s) / len(strata)) for s in strata])
    order = np.argsort(scores)
    ordered, shares = scores[order], shares[order]
    iqm = _mean(ordered, _weights(shares, 0))
    if min(map(len, strata)) < MIN_SEEDS_FOR_INTERVAL:
        return Estimate(iqm, np.asarray(np.nan), np.asarray(np.nan))
    shift = _shift(seeds=1 / (shares @ shares))
    low = _mean(ordered, _weights(shares, shift))
    return Estimate(iqm, low, _mean(ordered[::-1], _weights(shares[::-1], shift)))


def _lower_bound(ordered: Floats) -> Floats:
    """The mean of the middle half of the ranks, after sliding that window down by its error.

    Unlike a t interval, this sees how far out the trimmed seeds lie.
    """
    seeds = len(ordered)
    bound = _mean(ordered, _window(seeds))
    if seeds < MIN_SEEDS_TO_SEE_TAILS:
        spread = ordered[-1] - ordered[0]
        is_limit = ordered[0] == ordered[1]  # a shared extreme is taken for a floor or a cap
        bound = np.where(is_limit, bound, bound - _MARGINS[seeds] * spread)
        bound = np.where(spread > 0, bound, np.nan)
    return bound


def _shift(seeds: float) -> float:
    """The share of seeds below any score has a standard error of at most 0.5 / sqrt(seeds)."""
    return _Z * 0.5 / np.sqrt(seeds)


@cache
def _window(seeds: int) -> Floats:
    return _weights(np.full(seeds, 1 / seeds), _shift(seeds))


def _weights(shares: Floats, shift: float) -> Floats:
    """How much of the slid window lies on each score. What slides off falls to the first."""
    upper_edges = np.clip(shares.cumsum(), TRIM - shift, 1 - TRIM - shift)
    return np.diff(upper_edges, prepend=TRIM - shift) / (1 - 2 * TRIM)


def _mean(ordered: Floats, weights: Floats) -> Floats:
    first = ordered[(weights > 0).argmax()]  # so that a window of ties gives exactly their score
    return np.asarray(first + weights @ (ordered - first))
