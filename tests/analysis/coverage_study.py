"""Simulated scores with a known IQM. Run this file to print the tables in docs/reports.md."""

import numpy as np
from scipy import stats

from rlexp.analysis.statistics import estimate

# Each population is its quantile function, which gives both samples and the true IQM.
normal = stats.norm.ppf


def capped(share, scores=normal):
    return lambda u: scores(np.minimum(u, 1 - share))


def two_modes(share, gap, lower=normal, upper=normal):
    def scores(u):
        below = u < share
        within = np.where(below, u / share, (u - share) / (1 - share))
        return np.where(below, lower(within), gap + upper(within))

    return scores


def log_normal(u):
    return np.exp(normal(u))


DESIGN = {
    "normal": normal,
    "log-normal, log SD 1": log_normal,
    **{f"normal, {share:.0%} at a cap": capped(share) for share in (0.3, 0.5, 0.7)},
    **{
        f"modes 15 SD apart, {share:.0%} in the lower": two_modes(share, 15)
        for share in (0.2, 0.3, 0.35, 0.5)
    },
}
# These played no part in choosing the method or its margins.
HELD_OUT = {
    "Student's t, 2 degrees of freedom": stats.t(2).ppf,
    "uniform": lambda u: u,
    "Pareto, shape 1.5, negated": lambda u: -(u ** (-1 / 1.5)),
    "Poisson, mean 3": lambda u: np.searchsorted(stats.poisson(3).cdf(np.arange(40)), u),
    "0 or 1, 65% ones": lambda u: 1.0 * (u > 0.35),
    "log-normal, 65% at a cap": capped(0.65, log_normal),
    "exponential, 85% at a cap": capped(0.85, stats.expon.ppf),
    "logistic, 20% at a floor, 40% at a cap": lambda u: stats.logistic.ppf(np.clip(u, 0.2, 0.6)),
    "log-normal and normal 12 apart, 68:32": two_modes(0.68, 12, lower=log_normal),
}
FAR_MODES = {
    "modes 30 SD apart, 31% in the lower": two_modes(0.31, 30),
    "modes 1,000 SD apart, 26% in the lower": two_modes(0.26, 1000),
}


def true_iqm(population):
    middle = population(0.25 + (np.arange(20_000) + 0.5) / 40_000)
    return np.clip(middle.mean(), middle[0], middle[-1])


def draw(population, seeds, cells):
    return population(np.random.default_rng(seeds).random((seeds, cells)))


def interval(scores):
    result = estimate(scores)
    return result.low, result.high


def trimmed_t_interval(scores):
    return stats.mstats.trimmed_mean_ci(scores, limits=(0.25, 0.25), axis=0)


def coverage(population, seeds, cells, method=interval):
    """The share of the intervals given that hold the true IQM."""
    low, high = method(draw(population, seeds, cells))
    truth = true_iqm(population)
    return np.mean(((low <= truth) & (truth <= high))[~np.isnan(low)])


def width(seeds, cells, method=interval):
    low, high = method(draw(normal, seeds, cells))
    return np.mean(high - low)


if __name__ == "__main__":
    counts, cells = (5, 6, 7, 8, 9, 10, 20, 50), 20_000
    for name, population in (DESIGN | HELD_OUT | FAR_MODES).items():
        row = (f"{100 * coverage(population, seeds, cells):.1f}" for seeds in counts)
        print("", name, *row, "", sep=" | ")
    for method in (interval, trimmed_t_interval):
        row = (f"{width(seeds, cells, method):.2f}" for seeds in counts)
        print("", method.__name__, *row, "", sep=" | ")
