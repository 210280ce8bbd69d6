"""A torch module whose parameters and gradient are views of flat NumPy arrays."""

from typing import Self

import torch
from torch import Tensor, nn

from rlexp.arrays import Array, zeros
from rlexp.engines.simd import padded


class FlatModule:
    def __init__(self, module: nn.Module) -> None:
        self.module = module
        self._parameters = dict(module.named_parameters())
        size = sum(padded(parameter.numel()) for parameter in self._parameters.values())
        self.gradient = zeros(size)
        self._gradients = list(self.named(self.gradient).values())
        self.over(zeros(size))

    def named(self, flat: Array) -> dict[str, Array]:
        views, offset = {}, 0
        for name, parameter in self._parameters.items():
            views[name] = flat[offset : offset + parameter.numel()].reshape(parameter.shape)
            offset += padded(parameter.numel())
        return views

    def over(self, weights: Array) -> Self:
        self.weights = weights
        for name, view in self.named(weights).items():
            self._parameters[name].data = torch.from_numpy(view)
        return self

    def backward(self, outputs: list[Tensor], slopes: list[Tensor] | None = None) -> None:
        """Set `gradient`."""
        gradients = torch.autograd.grad(outputs, list(self._parameters.values()), slopes)
        for view, gradient in zip(self._gradients, gradients, strict=True):
            view[...] = gradient.numpy()
