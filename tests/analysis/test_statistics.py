import numpy as np
import pytest

from rlexp.analysis.curves import Curve, combine
from rlexp.analysis.statistics import estimate


def test_iqm_and_interval_match_a_hand_calculation():
    # Winsorised, the scores are 2, 2, 3, 7, 7, with variance 6.7; t(0.975, 2) is 4.3027.
    result = estimate([100, 2, 3, 7, -50])
    half_width = 4.3027 * np.sqrt(6.7 / 5) / 0.5
    assert result.iqm == 4
    assert (result.low, result.high) == pytest.approx((4 - half_width, 4 + half_width), abs=1e-3)


@pytest.mark.parametrize("seeds", range(5, 14))
def test_interval_is_centred_on_the_iqm(seeds):
    result = estimate(np.random.default_rng(0).lognormal(size=seeds))
    assert (result.low + result.high) / 2 == pytest.approx(result.iqm)


@pytest.mark.parametrize("seeds", [5, 10])
def test_interval_covers_the_truth_on_normal_scores(seeds):
    result = estimate(np.random.default_rng(0).normal(size=(seeds, 2000)))
    assert 0.93 < np.mean((result.low <= 0) & (result.high >= 0)) < 0.98


def test_identical_scores_give_a_number_and_four_seeds_give_no_interval():
    assert estimate([500] * 5).low == 500
    assert np.isnan(estimate([1, 2, 3, 4]).low)


def test_curves_are_combined_only_where_every_run_has_data():
    fast = Curve({"x": np.array([1.0, 3.0])}, np.array([0.0, 20.0]))
    slow = Curve({"x": np.array([2.0, 6.0])}, np.array([0.0, 40.0]))
    grid, result = combine([fast, slow], "x")
    assert (grid.tolist(), result.iqm.tolist()) == ([2, 3], [5, 15])
    late = Curve({"x": np.array([9.0])}, np.array([1.0]))
    assert len(combine([fast, late], "x")[0]) == 0
