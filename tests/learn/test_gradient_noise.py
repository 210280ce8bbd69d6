"""On gradients whose noise scale and effective samples are known."""

import numpy as np
import pytest
from support import rows, shape, train

from rlexp.learn import gradient_noise
from rlexp.learn.gradient_noise import GradientNoise

SIZE = 50


def measured(steps, copies, correlation, monkeypatch):
    """A sample's gradient is 0.1 everywhere, plus unit noise that is partly its env's."""
    monkeypatch.setattr(gradient_noise, "_DECAY", 1.0)
    noise, generator = GradientNoise(steps, copies), np.random.default_rng(0)
    for seed in range(400):
        own = generator.normal(size=(steps, copies, SIZE)) * np.sqrt(1 - correlation)
        common = generator.normal(size=(1, copies, SIZE)) * np.sqrt(correlation)
        gradients = (0.1 + own + common).reshape(-1, SIZE)
        noise.measure(lambda rows, of=gradients: of[rows].mean(axis=0), seed)
    return noise.metrics(steps * copies)


@pytest.mark.parametrize(
    ("steps", "copies", "correlation"),
    [(16, 32, 0), (16, 32, 0.2), (16, 32, 1), (20, 11, 0.3), (40, 3, 0.1), (4, 2, 1), (500, 1, 0)],
)
def test_both_measures_match_the_truth(steps, copies, correlation, monkeypatch):
    inflation = 1 + (steps - 1) * correlation
    metrics = measured(steps, copies, correlation, monkeypatch)
    assert metrics["batch/effective_samples"] == pytest.approx(steps * copies / inflation, rel=0.05)
    if copies > 2:  # With fewer, this many measurements cannot pin the signal down.
        assert metrics["batch/noise_scale"] == pytest.approx(inflation / 0.1**2, rel=0.1)


def test_a_run_reports_them_and_is_not_changed_by_them():
    common = "env=cartpole", "algo.old_policy=ewma", *shape(8, 32, updates=10)
    runs = [train(*common, f"diagnostics.every={every}") for every in (0, 2, "auto")]
    assert len({run.summary["weights_sha256"] for run in runs}) == 1
    counts = [sum("batch/effective_samples" in row for row in rows(run.dir)) for run in runs]
    assert counts == [0, 5, 1]
    assert any("batch/noise_scale" in row for row in rows(runs[1].dir))
