"""The fused engine's tanh for large CPU tensors, on which torch's own takes ten times as long."""

from typing import Any

import torch
from torch import Tensor

from rlexp.compiled import jit
from rlexp.engines.fused.kernels import activate
from rlexp.engines.simd import PADDING

LEAST_SIZE = 8192  # Below this, the call costs more than it saves.

_activate = jit(activate)


def tanh(x: Tensor) -> Tensor:
    pays = x.numel() >= LEAST_SIZE and x.numel() % PADDING == 0 and x.is_cpu
    return _Tanh.apply(x) if pays else x.tanh()


class _Tanh(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        x = x.contiguous()
        y = torch.empty_like(x)
        _activate(x.numpy(force=True).reshape(-1), y.numpy().reshape(-1), y.numel(), False)
        context.save_for_backward(y)
        return y

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward.default(slopes, *context.saved_tensors)
