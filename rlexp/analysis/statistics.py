"""The interquartile mean over seeds, and its interval."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import mstats, trim_mean

TRIM = 0.25
MIN_SEEDS_FOR_INTERVAL = 5


@dataclass(frozen=True)
class Estimate:
    """Arrays shaped like one seed's scores. What cannot be estimated is NaN."""

    iqm: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def estimate(scores: ArrayLike) -> Estimate:
    """The IQM of `scores`, [seeds] or [seeds, points], with a 95% Tukey-McLaughlin t interval.

    Both drop the floor(seeds / 4) lowest and highest scores. A bootstrap is too narrow at five
    or ten seeds.
    """
    values = np.asarray(scores, dtype=np.float64)
    iqm = low = high = np.full(values.shape[1:], np.nan)
    if len(values):
        iqm = np.asarray(trim_mean(values, TRIM, axis=0))
    if len(values) >= MIN_SEEDS_FOR_INTERVAL:
        low, high = mstats.trimmed_mean_ci(values, limits=(TRIM, TRIM), alpha=0.05, axis=0)
    return Estimate(iqm, low, high)
