from collections import Counter

import numpy as np
import pytest
from scipy import stats
from support import parts, shape, toy

from rlexp.training.epochs import shuffle


def test_every_order_of_minibatches_is_as_likely():
    order, seen = np.arange(4), Counter()
    for epoch in range(4800):
        shuffle(order, 1, epoch)
        seen[tuple(order)] += 1
    assert len(seen) == 24
    assert stats.chisquare(list(seen.values())).pvalue > 1e-3


def test_discrete_actions_are_drawn_with_their_probabilities():
    probabilities = np.array([0.1, 0.6, 0.3])
    with parts(*toy("Offset"), *shape(20, 500)) as run:
        run.weights["actor.2.weight"][...] = 0
        run.weights["actor.2.bias"][...] = np.log(probabilities) + 5
        rollout = run.collect()
    actions = rollout.action.astype(int).ravel()
    assert stats.chisquare(np.bincount(actions), probabilities * len(actions)).pvalue > 1e-3
    np.testing.assert_allclose(np.exp(rollout.log_prob.ravel()), probabilities[actions], rtol=1e-5)


def test_box_actions_are_independent_normals():
    with parts(*toy("Narrow"), *shape(4, 2000), "network.log_std_init=-1") as run:
        run.weights["actor.2.weight"][...] = 0
        rollout = run.collect()
    normal = stats.norm(0, np.exp(-1))
    assert stats.kstest(rollout.action.ravel(), normal.cdf).pvalue > 1e-3
    series = rollout.action.reshape(2000, -1)
    correlations = np.corrcoef(np.hstack([series[1:], series[:-1]]).T)
    assert correlations == pytest.approx(np.eye(16), abs=0.1)
    np.testing.assert_allclose(rollout.log_prob, normal.logpdf(rollout.action).sum(-1), atol=1e-5)
