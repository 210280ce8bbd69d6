"""An LSTM or GRU over rows that form sequences of any lengths."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rlexp.arrays import Array
from rlexp.config.schema import Network


class Recall(NamedTuple):
    """Where rows lie in a grid of [steps, sequences]. With no grid, each is one step alone."""

    memory: Tensor  # [sequences, state size], before each one's first step.
    grid: tuple[Tensor, Tensor] | None = None
    longest: int = 1


def find_sequences(place: Array) -> tuple[Array, Array, Array]:
    """For rows in order of place: which begin a sequence, and each one's step and sequence."""
    begins = np.diff(place, prepend=place[0]) != 1
    firsts, sequence = np.flatnonzero(begins), begins.cumsum() - 1
    return firsts, np.arange(len(place)) - firsts[sequence], sequence


class Core(nn.Module):
    def __init__(self, config: Network, inputs: int) -> None:
        super().__init__()
        self._is_lstm = config.name == "lstm"
        self.rnn = (nn.LSTM if self._is_lstm else nn.GRU)(inputs, config.memory or 0)

    def forward(self, x: Tensor, recall: Recall) -> Tensor:
        """With no grid, `recall.memory` is advanced in place."""
        memory, grid, longest = recall
        if grid is None:
            return self._step(x, memory)
        state = tuple(half.contiguous() for half in memory[None].chunk(1 + self._is_lstm, dim=2))
        # The padding comes after each sequence's end, where it can affect nothing.
        padded = x.new_zeros(longest, len(memory), x.shape[1]).index_put(grid, x)
        with warnings.catch_warnings():
            # The weights lie in rlexp's flat array, from which cuDNN has to copy them.
            warnings.filterwarnings("ignore", "RNN module weights are not part of single")
            return self.rnn(padded, state if self._is_lstm else state[0])[0][grid]

    def _step(self, x: Tensor, memory: Tensor) -> Tensor:
        """The module itself would rearrange all its weights for each single step."""
        weights: Any = self.rnn.all_weights[0]
        if not self._is_lstm:
            return memory.copy_(torch.gru_cell(x, memory, *weights))
        after = torch.lstm_cell(x, memory.chunk(2, dim=1), *weights)
        torch.cat(after, dim=1, out=memory)
        return after[0]
