"""Simulated scores with a known IQM. Run this file to print the tables in docs/reports.md."""

import numpy as np
from scipy import stats

from rlexp.analysis.ranks import widest_gaps
from rlexp.analysis.statistics import estimate, estimate_amount, estimate_stratified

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
SHAPES = {
    "normal": normal,
    "skewed": log_normal,
    "bimodal": two_modes(0.35, 15),
    "capped": capped(0.5),
}
AMOUNTS = {
    "log-normal": log_normal,
    "log-normal, 20% never": lambda u: np.where(u < 0.8, log_normal(u), np.inf),
    "whole evaluations, 10% never": lambda u: np.where(
        u < 0.9, np.ceil(4 * np.exp(normal(u) / 2)), np.inf
    ),
    "two modes, 35% in the slower": lambda u: 10 + two_modes(0.65, 15)(u),
}
MIXES = {f"two envs, both {name}": [shape, shape] for name, shape in SHAPES.items()}
MIXES["four envs, one of each"] = list(SHAPES.values())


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


def amount_coverage(population, seeds, cells):
    results = [estimate_amount(amounts) for amounts in draw(population, seeds, cells).T]
    truth = true_iqm(population)
    return np.mean([r.low <= truth <= r.high for r in results if not np.isnan(r.low)])


def stratified_coverage(populations, seeds, cells):
    rng = np.random.default_rng(seeds)
    everyone = (np.arange(20_000) + 0.5) / 20_000
    truth = stats.trim_mean(np.concatenate([scores(everyone) for scores in populations]), 0.25)
    results = [
        estimate_stratified([scores(rng.random(seeds)) for scores in populations])
        for _ in range(cells)
    ]
    return np.mean([r.low <= truth <= r.high for r in results])


def declared(population, seeds, sweeps, shift=0.0, copied=False):
    """The share of 4 × 2 sweeps, with five independent measures, in which a difference is stated.

    `shift` is added to one measure at one of the four levels. With `copied`, the two strata hold
    the very same runs, as two backends can.
    """
    rng = np.random.default_rng(seeds)
    alarms = 0
    for _ in range(sweeps):
        scores = population(rng.random((5, 1 if copied else 2, 4, seeds))).repeat(1 + copied, 1)
        scores[0, :, 0] += shift
        gaps = [
            gap
            for by_key in (scores, scores.swapaxes(1, 2))
            for gap in widest_gaps([[_numbered(s) for s in strata] for strata in by_key])
        ]
        alarms += 2 * min(each.p for gap in gaps for each in (gap, *gap.alone)) <= 0.05
    return alarms / sweeps


def _numbered(stratum):
    return {level: dict(enumerate(scores)) for level, scores in enumerate(stratum)}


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
    for study, cases in ((amount_coverage, AMOUNTS), (stratified_coverage, MIXES)):
        for name, case in cases.items():
            row = (f"{100 * study(case, seeds, 5000):.1f}" for seeds in (5, 10))
            print("", name, *row, "", sep=" | ")
    # Skewed and bimodal scores have the same ranks as normal ones.
    cases = {f"no effect, {name}": (SHAPES[name], {}) for name in ("normal", "capped")}
    cases["no effect, copied runs"] = normal, {"copied": True}
    cases["one level 1.5 SD better"] = normal, {"shift": 1.5}
    for name, (shape, options) in cases.items():
        row = (f"{100 * declared(shape, seeds, 300, **options):.1f}" for seeds in (5, 10))
        print("", name, *row, "", sep=" | ", flush=True)
