import numpy as np
import pytest
from analysis.coverage_study import (
    AMOUNTS,
    DESIGN,
    HELD_OUT,
    MIXES,
    amount_coverage,
    capped,
    coverage,
    draw,
    stratified_coverage,
    trimmed_t_interval,
    two_modes,
    width,
)
from scipy.stats import trim_mean

from rlexp.analysis.curves import Curve, combine
from rlexp.analysis.statistics import estimate, estimate_amount, estimate_stratified

SEEDS = [5, 6, 7, 8, 9, 10, 20, 50]
POPULATIONS = DESIGN | HELD_OUT | {"74% at a cap": capped(0.74)}


def test_iqm_and_interval_match_a_hand_calculation():
    # The window slides 1.96 * 0.5 / sqrt(5) = 0.4383, which leaves 0.1117 of its 0.5 on the second
    # score from the end. The margin is 0.7 of the range.
    result = estimate([100, 2, 3, 7, -50])
    assert result.iqm == 4
    assert result.low == pytest.approx(-50 + 0.2235 * 52 - 105, abs=0.01)
    assert result.high == pytest.approx(100 - 0.2235 * 93 + 105, abs=0.01)


@pytest.mark.parametrize("name", POPULATIONS)
def test_interval_covers_the_true_iqm(name):
    covered = {seeds: coverage(POPULATIONS[name], seeds, 10_000) for seeds in SEEDS}
    assert min(covered.values()) >= 0.9, covered


@pytest.mark.parametrize("seeds", [5, 10])
@pytest.mark.parametrize("population", [capped(0.7), two_modes(0.3, 15)])
def test_a_plain_t_interval_fails_the_same_check(population, seeds):
    assert coverage(population, seeds, 500, trimmed_t_interval) < 0.85


@pytest.mark.parametrize("seeds", SEEDS)
def test_interval_is_not_much_wider_than_the_t_interval_on_normal_scores(seeds):
    assert width(seeds, 1000) < 1.45 * width(seeds, 1000, trimmed_t_interval)


def test_four_times_the_seeds_halve_the_width():
    assert width(25, 1000) / width(100, 1000) == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("seeds", [9, 10, 20, 50])
def test_interval_holds_the_iqm_and_stays_within_the_scores(seeds):
    scores = draw(capped(0.8), seeds, 1000)
    result = estimate(scores)
    in_order = [scores.min(axis=0), result.low, result.iqm, result.high, scores.max(axis=0)]
    assert np.all(np.diff(in_order, axis=0) >= 0)


def test_one_failed_seed_opens_the_interval_but_not_past_a_shared_cap():
    result = estimate([20, 500, 500, 500, 500])
    assert result.low <= 20 and result.high == 500


def test_too_few_seeds_give_no_interval_and_ties_need_more():
    assert np.isnan(estimate([1, 2, 3, 4]).low)
    few, enough = estimate([500] * 8), estimate([500] * 9)
    assert few.iqm == 500 and np.isnan([few.low, few.high]).all()
    assert (enough.low, enough.high) == (500, 500)


def test_curves_are_combined_only_where_every_run_has_data():
    fast = Curve({"x": np.array([1.0, 3.0])}, np.array([0.0, 20.0]))
    slow = Curve({"x": np.array([2.0, 6.0])}, np.array([0.0, 40.0]))
    grid, result = combine([fast, slow], "x", 10)
    assert (grid.tolist(), result.iqm.tolist()) == ([2, 3], [5, 15])
    late = Curve({"x": np.array([9.0])}, np.array([1.0]))
    assert len(combine([fast, late], "x", 10)[0]) == 0


def test_iqm_is_scipys_trimmed_mean():
    for seeds in range(1, 14):
        scores = np.random.default_rng(seeds).normal(size=(seeds, 3))
        assert estimate(scores).iqm == pytest.approx(trim_mean(scores, 0.25))


def test_runs_that_never_arrive_are_the_slowest_and_not_dropped():
    one = estimate_amount([10, 20, 30, 40, np.inf])
    assert (one.iqm, one.high) == (30, np.inf) and 0 < one.low < 20
    assert estimate_amount([10, 20, 30, np.inf, np.inf]).iqm == np.inf
    assert estimate_amount([*range(1, 100), np.inf]).high < 70


@pytest.mark.parametrize("seeds", [5, 10])
@pytest.mark.parametrize("name", AMOUNTS)
def test_interval_of_an_amount_covers_the_true_iqm(name, seeds):
    assert amount_coverage(AMOUNTS[name], seeds, 2000) >= 0.9


@pytest.mark.parametrize("seeds", [5, 10])
@pytest.mark.parametrize("name", MIXES)
def test_stratified_interval_covers_the_true_iqm(name, seeds):
    assert stratified_coverage(MIXES[name], seeds, 500) >= 0.9


def test_a_stratum_with_more_seeds_weighs_no_more():
    assert estimate_stratified([np.zeros(50), np.ones(5)]).iqm == pytest.approx(0.5)
    assert np.isnan(estimate_stratified([np.zeros(50), np.ones(4)]).low)
