"""K-FAC with a trust region, as in ACKTR (Martens and Grosse 2015; Wu et al. 2017).

A layer's Fisher block is taken to be A ⊗ G: A is the second moment of its inputs, with a 1 for
the bias, and G that of the log-likelihood's slopes in its outputs. For a convolution both run
over image positions too (Grosse and Martens 2016).
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor, nn

from rlexp.arrays import Array
from rlexp.config.schema import Algo
from rlexp.engines.network import POLICY, VALUE
from rlexp.engines.torch.network import TorchNetwork
from rlexp.errors import RunFailure
from rlexp.learn.objective import Batch

MOMENTUM = 0.9
FACTOR_DECAY = 0.99
_LOG_STD_FISHER = 2.0  # Exact, for the log of a Gaussian's standard deviation.


class Block:
    """One layer's factors and their eigendecompositions."""

    def __init__(self, layer: nn.Linear | nn.Conv2d) -> None:
        self.layer = layer
        sizes = layer.weight[0].numel() + 1, len(layer.weight)
        self.factors = [torch.zeros(size, size) for size in sizes]  # A, G
        self.bases = [torch.eye(size) for size in sizes]
        self.scales = torch.zeros(sizes[::-1])  # The products of their eigenvalues.

    def observe(self, inputs: Tensor, slopes: Tensor, decay: float) -> None:
        layer, samples = self.layer, len(inputs)
        if isinstance(layer, nn.Conv2d):
            assert not isinstance(layer.padding, str)
            geometry = layer.kernel_size, layer.dilation, layer.padding, layer.stride
            inputs = nn.functional.unfold(inputs, *geometry).transpose(1, 2).flatten(0, 1)
            slopes = slopes.flatten(2).transpose(1, 2).flatten(0, 1)
        inputs = nn.functional.pad(inputs, (0, 1), value=1.0)
        self.factors[0].lerp_((inputs.T @ inputs).cpu() / len(inputs), 1 - decay)
        self.factors[1].lerp_((slopes.T @ slopes).cpu() / samples, 1 - decay)

    def refresh(self) -> None:
        # In float32 the solver fails now and then on factors that are nearly singular.
        (a, a_basis), (g, g_basis) = (torch.linalg.eigh(each.double()) for each in self.factors)
        self.bases[0].copy_(a_basis)
        self.bases[1].copy_(g_basis)
        self.scales.copy_(torch.outer(g.clamp(min=0), a.clamp(min=0)))

    def precondition(self, weight: Tensor, bias: Tensor, damping: float) -> None:
        """Multiply this gradient, in place, by (A ⊗ G + damping)⁻¹."""
        a_basis, g_basis = self.bases
        rotated = g_basis.T @ torch.cat([weight.flatten(1), bias[:, None]], dim=1) @ a_basis
        natural = g_basis @ (rotated / (self.scales + damping)) @ a_basis.T
        weight.copy_(natural[:, :-1].view_as(weight))
        bias.copy_(natural[:, -1])


class Kfac:
    """An optimiser. Before each `step`, `observe` takes the curvature on the batch."""

    def __init__(self, algo: Algo, network: TorchNetwork) -> None:
        assert algo.kfac_damping and algo.kfac_max_kl and algo.kfac_refresh_every
        self._damping, self._max_kl = algo.kfac_damping, algo.kfac_max_kl
        self._refresh_every, self._network = algo.kfac_refresh_every, network
        self.blocks = {
            name: Block(layer)
            for name, layer in network.module.named_modules()
            if isinstance(layer, nn.Linear | nn.Conv2d)
        }
        self.steps = np.zeros(1, np.int64)
        self._natural, self._velocity = np.zeros((2, len(network.weights)), np.float32)
        views = network.named(self._natural)
        self._natural_views = {name: torch.from_numpy(view) for name, view in views.items()}

    def observe(self, log_likelihood: Callable[[], Tensor]) -> None:
        """`log_likelihood` runs the module, and sums that of targets drawn from the module."""
        seen: dict[nn.Module, tuple[Tensor, Tensor]] = {}

        def remember(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
            seen[layer] = inputs[0].detach(), output

        with ExitStack() as hooks, torch.enable_grad():
            for block in self.blocks.values():
                hooks.enter_context(block.layer.register_forward_hook(remember))
            total = log_likelihood()
        inputs, outputs = zip(*(seen[block.layer] for block in self.blocks.values()), strict=True)
        slopes = torch.autograd.grad(total, outputs)
        for block, its_inputs, its_slopes in zip(self.blocks.values(), inputs, slopes, strict=True):
            block.observe(its_inputs, its_slopes, FACTOR_DECAY if self.steps[0] else 0.0)

    def observe_policy(self, batch: Batch, seed: int) -> None:
        self.observe(lambda: _sampled_log_likelihood(self._network, batch, seed))

    def step(self, lr: float) -> float:
        """Returns the gradient's norm."""
        gradient, views = self._network.gradient, self._natural_views
        if not math.isfinite(norm := float(np.linalg.norm(gradient))):
            raise RunFailure("training diverged: the gradient is not finite")
        self._natural[:] = gradient
        for name, block in self.blocks.items():
            if self.steps[0] % self._refresh_every == 0:
                block.refresh()
            block.precondition(views[f"{name}.weight"], views[f"{name}.bias"], self._damping)
        if "log_std" in views:
            views["log_std"] /= _LOG_STD_FISHER + self._damping
        divergence = lr * lr * float(self._natural @ gradient)
        shrink = math.sqrt(self._max_kl / max(divergence, self._max_kl))
        self._velocity *= MOMENTUM
        self._velocity += shrink * self._natural
        self._network.weights -= lr * (1 - MOMENTUM) * self._velocity
        self.steps += 1
        return norm

    def state(self, named: Callable[[Array], dict[str, Array]]) -> dict[str, Array]:
        velocity = {f"velocity/{name}": view for name, view in named(self._velocity).items()}
        return velocity | dict(self._curvature()) | {"steps": self.steps}

    def _curvature(self) -> Iterator[tuple[str, Array]]:
        for name, block in self.blocks.items():
            tensors = *block.factors, *block.bases, block.scales
            for part, tensor in zip(
                ("a", "g", "a_basis", "g_basis", "scales"), tensors, strict=True
            ):
                yield f"{part}/{name}", tensor.numpy()


def _sampled_log_likelihood(network: TorchNetwork, batch: Batch, seed: int) -> Tensor:
    """Of actions drawn afresh, and of value targets drawn with unit variance around the values."""
    generator = torch.Generator(network.device).manual_seed(seed)
    network.upload()
    policy, value = network.forward(batch.inputs, np.arange(len(batch.action)), POLICY + VALUE)
    action = network.distribution.draw(policy, generator)
    target = value.detach() + torch.randn(value.shape, generator=generator, device=network.device)
    log_prob, _ = network.distribution.score(policy, action)
    return log_prob.sum() - 0.5 * (value - target).square().sum()
