import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rlexp.learn.normalizer import Normalizer
from rlexp.learn.returns import Trajectories, estimate_returns


def returns(reward, value, next_value, terminated=0, truncated=0, ratio=1, gamma=0.9, lam=1.0):
    def column(values, dtype=np.float32):
        return np.full(len(reward), values, dtype).reshape(-1, 1)

    ends = column(terminated, bool), column(truncated, bool)
    steps = Trajectories(*map(column, (reward, value, next_value)), *ends, column(ratio))
    advantage, target = column(0), column(0)
    estimate_returns(steps, gamma, lam, advantage, target)
    return advantage.ravel(), target.ravel()


def test_nothing_flows_back_across_a_truncation():
    advantage, _ = returns([1, 1, 100, 100], 0, 0, truncated=[0, 1, 0, 1])
    np.testing.assert_allclose(advantage, [1.9, 1, 190, 100])


def test_the_rollouts_end_bootstraps():
    np.testing.assert_allclose(returns([1, 1], 0, [0, 10])[1], [10, 10])


def test_vtrace_scales_by_the_capped_ratio():
    np.testing.assert_allclose(returns([1, 1], 0, [0, 10], ratio=[1, 0.5])[1], [5.5, 5])


@given(st.integers(0, 2**32), st.floats(0, 1), st.floats(0, 1), st.booleans())
def test_the_recursion_equals_the_papers_explicit_sum(seed, gamma, lam, stale):
    generator = np.random.default_rng(seed)
    reward, value, next_value = generator.normal(size=(3, 12))
    terminated, truncated = generator.random((2, 12)) < 0.15
    ratio = generator.random(12) if stale else np.ones(12)
    delta = reward + gamma * ~terminated * next_value - value
    trace = gamma * lam * ratio * ~(terminated | truncated)
    expected = [
        value[s] + sum(trace[s:t].prod() * ratio[t] * delta[t] for t in range(s, 12))
        for s in range(12)
    ]
    _, target = returns(reward, value, next_value, terminated, truncated, ratio, gamma, lam)
    np.testing.assert_allclose(target, expected, atol=1e-5)


@given(st.integers(0, 2**32), st.lists(st.integers(1, 30), min_size=1, max_size=6))
def test_running_moments_equal_those_of_all_the_data(seed, sizes):
    data = np.random.default_rng(seed).normal(1000, 3, (sum(sizes), 2)).astype(np.float32)
    normalizer = Normalizer.fresh(2)
    for part in np.split(data, np.cumsum(sizes)[:-1]):
        normalizer.observe(part)
        normalizer.absorb()
    np.testing.assert_allclose(normalizer.moments[1], data.mean(axis=0, dtype=float))
    np.testing.assert_allclose(normalizer.moments[2], data.var(axis=0, dtype=float), atol=1e-7)
