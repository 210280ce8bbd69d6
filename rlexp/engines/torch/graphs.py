"""CUDA graphs: a pass's many small kernels are recorded once, and then launched as one."""

import gc
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from rlexp.arrays import Array

Pass = Callable[..., Tensor]


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class Graphs:
    """For passes whose kernels depend on nothing but their constants and their inputs' shapes."""

    def __init__(self) -> None:
        self._recordings: dict[Hashable, _Recording] = {}
        self._pool: Any = torch.cuda.graph_pool_handle()

    def run(self, function: Pass, constants: tuple[Any, ...], arrays: Sequence[Array]) -> Tensor:
        """The graphs share memory, so the result holds only until the next call."""
        key = function.__name__, constants, *(array.shape for array in arrays)
        if key not in self._recordings:
            inputs = [torch.from_numpy(array).cuda() for array in arrays]
            self._recordings[key] = self._record(lambda: function(*constants, *inputs), inputs)
        graph, inputs, output = self._recordings[key]
        for tensor, array in zip(inputs, arrays, strict=True):
            tensor.copy_(torch.from_numpy(array), non_blocking=True)
        graph.replay()
        return output

    def _record(self, call: Callable[[], Tensor], inputs: list[Tensor]) -> _Recording:
        call()  # Libraries set themselves up on first use, which cannot be recorded.
        graph, was_collecting = torch.cuda.CUDAGraph(), gc.isenabled()
        gc.disable()  # Freeing an earlier run's graph would spoil the recording.
        try:
            with torch.cuda.graph(graph, self._pool, capture_error_mode="thread_local"):
                return _Recording(graph, inputs, call())
        finally:
            if was_collecting:
                gc.enable()
