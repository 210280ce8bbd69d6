"""A torch module whose parameters and gradient are flat NumPy arrays.

On the CPU its parameters are views of `weights`. On another device they are views of a copy, so
that optimisers, topologies and checkpoints work on the same arrays wherever the module runs.
"""

from typing import Any, Self

import torch
from torch import Tensor, nn

from rlexp.arrays import Array, zeros
from rlexp.engines.simd import padded


class FlatModule:
    def __init__(self, module: nn.Module, device: str = "cpu") -> None:
        self.module, self.device = module.to(device), torch.device(device)
        self._is_copy = device != "cpu"
        # What is not trained has no gradient, and is shared and saved with the rest.
        tensors = (*module.named_parameters(), *module.named_buffers())
        self._parameters = {name: each for name, each in tensors if each.dtype == torch.float32}
        trained = [name for name, each in self._parameters.items() if each.requires_grad]
        self._trained = [self._parameters[name] for name in trained]
        size = sum(padded(parameter.numel()) for parameter in self._parameters.values())
        self.gradient = self._host_array(size)
        self._gradient = self.on_device(self.gradient)
        self._gradients: Any = list(map(self.named(self._gradient).get, trained))
        first = [parameter.detach() for parameter in self._parameters.values()]
        self.over(self._host_array(size))
        torch._foreach_copy_(list(self.named(self._weights).values()), first)
        self._download(self._weights, self.weights)

    def named(self, flat: Any) -> dict[str, Any]:
        views, offset = {}, 0
        for name, parameter in self._parameters.items():
            views[name] = flat[offset : offset + parameter.numel()].reshape(parameter.shape)
            offset += padded(parameter.numel())
        return views

    def over(self, weights: Array) -> Self:
        self.weights, self._weights = weights, self.on_device(weights)
        for name, view in self.named(self._weights).items():
            self._parameters[name].data = view
        return self

    def on_device(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor.to(self.device, copy=True) if self._is_copy else tensor

    def upload(self) -> None:
        """Bring the module up to date with `weights`."""
        if self._is_copy:
            self._weights.copy_(torch.from_numpy(self.weights))

    def backward(self, outputs: list[Tensor], slopes: list[Tensor] | None = None) -> None:
        """Set the gradient on the module's device."""
        gradients = torch.autograd.grad(outputs, self._trained, slopes, materialize_grads=True)
        torch._foreach_copy_(self._gradients, gradients)

    def _host_array(self, size: int) -> Array:
        """A GPU reads and writes pinned memory several times faster."""
        is_cuda = self.device.type == "cuda"
        return torch.zeros(size, pin_memory=True).numpy() if is_cuda else zeros(size)

    def _download(self, tensor: Tensor, array: Array) -> None:
        if self._is_copy:
            torch.from_numpy(array).copy_(tensor)
