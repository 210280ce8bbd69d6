"""Whether the levels of a key differ: a permutation test on ranks, for several measures at once."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rlexp.analysis.statistics import Floats

# One stratum's scores, by level and then by seed. Higher is better.
Stratum = Mapping[int, Mapping[int, float]]

_FEWEST_SHUFFLES, _MOST_SHUFFLES, _SHUFFLED_SCORES = 1999, 9999, 1_000_000
_MOST_STRATA_ALONE = 24
# A stratum alone must show a wider gap, or its chance gaps would drown effects that hold overall.
_WEIGHT_ALONE = 0.88


@dataclass(frozen=True)
class Gap:
    """The two levels that lie furthest apart in one measure."""

    best: int
    worst: int
    p: float  # allows for every pair of levels, measure and stratum
    least_p: float  # the lowest that so many seeds could have given
    alone: Sequence[Gap] = ()  # the same within each stratum, if there are several


def widest_gaps(measures: Sequence[Sequence[Stratum]]) -> list[Gap]:
    """Over each measure's strata together, and in each alone, since effects can cancel."""
    singles = [strata if 1 < len(strata) <= _MOST_STRATA_ALONE else [] for strata in measures]
    apart = [[stratum] for strata in singles for stratum in strata]
    gaps = _test_together([*measures, *apart], [1.0] * len(measures) + [_WEIGHT_ALONE] * len(apart))
    alone = iter(gaps[len(measures) :])
    return [
        replace(gap, alone=[next(alone) for _ in strata])
        for gap, strata in zip(gaps, singles, strict=False)
    ]


def _test_together(measures: Sequence[Sequence[Stratum]], weights: Sequence[float]) -> list[Gap]:
    """Westfall and Young's max-T test, on the range of the levels' standardised rank sums.

    Runs are ranked within their stratum. All the runs of one level and seed are shuffled as one,
    since they need not be independent: two backends can give the very same run.
    """
    ranks = [_ranks_by_level_and_seed(strata) for strata in measures]
    units = sorted({unit for measure in ranks for unit in measure})
    levels, starts = np.unique([level for level, _ in units], return_index=True)
    shuffles = np.clip(_SHUFFLED_SCORES // len(units), _FEWEST_SHUFFLES, _MOST_SHUFFLES)
    orders = np.tile(np.arange(len(units)), (shuffles + 1, 1))  # the first stays as it was found
    np.random.default_rng(0).permuted(orders[1:], axis=1, out=orders[1:])

    found, widest = [], np.zeros(len(orders))
    for measure, weight in zip(ranks, weights, strict=True):
        scores = np.array([measure.get(unit, np.nan) for unit in units])
        present = ~np.isnan(scores)
        scores = weight * np.nan_to_num(scores - np.nanmean(scores)) / (np.nanstd(scores) or 1)
        counts = np.add.reduceat(present[orders], starts, axis=1, dtype=np.int32)
        sums = np.add.reduceat(scores[orders], starts, axis=1) / np.sqrt(np.maximum(counts, 1))
        found.append((levels[counts[0] > 0], sums[0][counts[0] > 0]))
        widest = np.maximum(widest, np.ptp(sums, axis=1))

    def share_reaching(gap: float) -> float:
        return float(np.mean(widest >= gap - 1e-9))

    least_p = share_reaching(widest.max()) if widest.any() else 0
    return [
        Gap(int(level[z.argmax()]), int(level[z.argmin()]), share_reaching(np.ptp(z)), least_p)
        for level, z in found
    ]


def _ranks_by_level_and_seed(strata: Sequence[Stratum]) -> dict[tuple[int, int], float]:
    ranks = defaultdict(list)
    for stratum in strata:
        scores = {(level, seed): s for level in stratum for seed, s in stratum[level].items()}
        # pandas ranks them because importing scipy.stats would add most of a second to a sweep.
        places = pd.Series(list(scores.values())).rank().to_numpy()
        centred = (places - (len(scores) + 1) / 2) / len(scores)
        for unit, rank in zip(scores, centred, strict=True):
            ranks[unit].append(rank)
    # A mean would be noisier for a seed that is missing from some strata.
    return {unit: sum(found) / np.sqrt(len(found)) for unit, found in ranks.items()}


def improvement(strata: Sequence[Stratum], level: int, other: int) -> Floats:
    """In each stratum, the chance that a run of `level` beats one of `other`. A tie counts half."""
    chances = []
    for stratum in strata:
        mine, theirs = list(stratum[level].values()), sorted(stratum[other].values())
        wins = sum(bisect_left(theirs, score) + bisect_right(theirs, score) for score in mine) / 2
        chances.append(wins / len(mine) / len(theirs))
    return np.array(chances)
