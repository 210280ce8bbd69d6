"""K-FAC against a dense computation, sample by sample, on a tiny network."""

import numpy as np
import pytest
import torch
from torch import nn

from rlexp.config.schema import Algo
from rlexp.engines.torch.flat import FlatModule
from rlexp.engines.torch.kfac import FACTOR_DECAY, MOMENTUM, Kfac

SAMPLES, DAMPING = 6, 0.01


@pytest.fixture
def network():
    torch.manual_seed(0)
    layers = nn.Conv2d(2, 3, 3, stride=2, padding=1), nn.Tanh(), nn.Flatten(), nn.Linear(12, 2)
    network = FlatModule(nn.Sequential(*layers))
    network.weights[:] = np.random.default_rng(0).normal(0, 0.3, len(network.weights))
    return network


def log_likelihood(logits):
    return logits.log_softmax(dim=-1)[:, 0].sum()


def dense_factors(module, images):
    """Each layer's (A, G), from explicit patches and one backward pass per sample."""
    terms = {"0": ([], []), "3": ([], [])}
    for image in images:
        hidden = module[0](image[None])
        flat = module[1:3](hidden)
        logits = module[3](flat)
        by_hidden, by_logits = torch.autograd.grad(log_likelihood(logits), [hidden, logits])
        padded = np.pad(image.numpy(), ((0, 0), (1, 1), (1, 1)))
        for y, x in np.ndindex(2, 2):
            terms["0"][0].append(np.r_[padded[:, 2 * y : 2 * y + 3, 2 * x : 2 * x + 3].ravel(), 1])
            terms["0"][1].append(by_hidden[0, :, y, x].numpy())
        terms["3"][0].append(np.r_[flat[0].detach().numpy(), 1])
        terms["3"][1].append(by_logits[0].numpy())
    return {
        name: (
            sum(np.outer(a, a) for a in inputs) / len(inputs),
            sum(np.outer(g, g) for g in slopes) / len(images),
        )
        for name, (inputs, slopes) in terms.items()
    }


def as_matrices(network, flat):
    views = network.named(flat)
    return {
        name: np.c_[
            views[f"{name}.weight"].reshape(len(views[f"{name}.bias"]), -1), views[f"{name}.bias"]
        ]
        for name in ("0", "3")
    }


@pytest.mark.parametrize("max_kl", [1e-3, 1e9])
def test_factors_and_steps_match(network, max_kl):
    kfac = Kfac(Algo(kfac_damping=DAMPING, kfac_max_kl=max_kl, kfac_refresh_every=1), network)
    factors, velocity, lr = None, dict.fromkeys("03", 0), 0.25
    for _ in range(3):
        images = torch.randn(SAMPLES, 2, 4, 4)
        latest = dense_factors(network.module, images)
        factors = {
            name: [
                FACTOR_DECAY * old + (1 - FACTOR_DECAY) * new
                for old, new in zip((factors or latest)[name], pair, strict=True)
            ]
            for name, pair in latest.items()
        }
        kfac.observe(lambda images=images: log_likelihood(network.module(images)))
        for name, block in kfac.blocks.items():
            for ours, dense in zip(block.factors, factors[name], strict=True):
                np.testing.assert_allclose(ours, dense, atol=1e-5)

        network.backward([network.module(images).square().mean()])
        gradient, before = (
            as_matrices(network, network.gradient),
            as_matrices(network, network.weights),
        )
        natural = {}
        for name, (a, g) in factors.items():
            fisher = np.kron(g, a) + DAMPING * np.eye(len(a) * len(g))
            natural[name] = np.linalg.solve(fisher, gradient[name].ravel()).reshape(len(g), -1)
        divergence = lr**2 * sum((natural[name] * gradient[name]).sum() for name in natural)
        shrink = min(1, np.sqrt(max_kl / divergence))
        assert (shrink < 1) == (max_kl < 1)

        kfac.step(lr)
        for name, after in as_matrices(network, network.weights).items():
            velocity[name] = MOMENTUM * velocity[name] + shrink * natural[name]
            step = lr * (1 - MOMENTUM) * velocity[name]
            np.testing.assert_allclose(
                before[name] - after, step, rtol=1e-2, atol=1e-3 * abs(step).max()
            )
