"""Convolutions that work out each distinct patch once, on a CPU.

Drawn scenes repeat themselves, within a frame and between frames, and equal patches give equal
outputs. So a layer's output is kept as a table of distinct pixels and a grid of their numbers,
and the next layer looks for equal patches in that grid. Nothing is approximated.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlexp.arrays import Array
from rlexp.compiled import inlined, jit
from rlexp.engines.torch.images import Images

# With a larger share of distinct patches, torch's own convolution is quicker.
_MOST_DISTINCT = 0.8


def convolve_distinct(layers: Sequence[nn.Conv2d], images: Images) -> tuple[Tensor, int]:
    """Pass images through as many of these layers as it pays to, with a ReLU after each.

    Returns the result and that number. The layers are square, and have no padding.
    """
    table, grid, done = None, images.raw.contiguous().numpy(), 0
    # One image shows whether there is anything to look for, which in photographs there is not.
    for layer in layers if _if_few(layers[0], grid[:1]) else ():
        if not (found := _if_few(layer, grid)):
            break
        patches, numbers = found
        if table is None:
            inputs, weight = torch.from_numpy(patches).div(images.high), layer.weight
        else:
            inputs, weight = _LookUp.apply(table, patches), layer.weight.permute(0, 2, 3, 1)
        table = nn.functional.linear(inputs.flatten(1), weight.flatten(1), layer.bias).relu_()
        grid, done = numbers[:, None], done + 1
    if table is None:
        return images.scaled(), 0
    return _LookUp.apply(table, grid[:, 0]).permute(0, 3, 1, 2), done


def _if_few(layer: nn.Conv2d, grid: Array) -> tuple[Array, Array] | None:
    patches, numbers = _distinct_patches(grid, layer.kernel_size[0], layer.stride[0])
    return (patches, numbers) if len(patches) <= _MOST_DISTINCT * numbers.size else None


def _distinct_patches(grid: Array, side: int, stride: int) -> tuple[Array, Array]:
    """Of [n, C, H, W]: the distinct patches as rows, and which of them lies at each place."""
    # Floats are compared by their bits, and bytes four at a time where patches allow.
    whole_words = all(size * grid.itemsize % 4 == 0 for size in (side, stride, grid.shape[3]))
    words = grid.view(np.int32) if whole_words else grid
    corners, offsets, factors = _geometry(grid.shape[1:], side, stride, grid.size // words.size)
    numbers = np.empty((len(grid), *corners.shape), np.int32)
    patches = np.empty((numbers.size, len(offsets)), words.dtype)
    slots = np.full(2 << numbers.size.bit_length(), -1, np.int32)
    places = corners.reshape(-1), offsets, factors
    count = _number(words.reshape(len(grid), -1), places, slots, patches, numbers.reshape(-1))
    return patches[:count].view(grid.dtype), numbers


@cache
def _geometry(shape: tuple[int, ...], side: int, stride: int, per_word: int) -> tuple[Array, ...]:
    """Where each patch begins in an image, where its words lie from there, and a hash's factors."""
    index = np.arange(np.prod(shape), dtype=np.uint32).reshape(shape) // per_word
    corners = index[0, : shape[1] - side + 1 : stride, : shape[2] - side + 1 : stride].copy()
    offsets = index[:, :side, :side:per_word].flatten()
    return corners, offsets, np.random.default_rng(0).integers(2**63, size=len(offsets))


@jit
def _number(images: Array, places: Any, slots: Array, patches: Array, numbers: Array) -> int:
    """Fill `patches` and `numbers`, with `slots` as a hash table. Returns how many are distinct."""
    corners, offsets, factors = places
    count, last_slot = 0, len(slots) - 1
    for i in range(len(images)):
        for place in range(len(corners)):
            words, patch, key = images[i, corners[place] :], patches[count], 0
            for j in range(len(offsets)):
                patch[j] = word = words[offsets[j]]
                key += word * factors[j]
            slot = key >> 32 & last_slot
            while slots[slot] >= 0 and _differ(patches[slots[slot]], patch):
                slot = slot + 1 & last_slot
            if slots[slot] < 0:
                slots[slot], count = count, count + 1
            numbers[i * len(corners) + place] = slots[slot]
    return count


@inlined
def _differ(a: Array, b: Array) -> bool:
    different = False
    for j in range(len(a)):
        different |= a[j] != b[j]
    return different


class _LookUp(torch.autograd.Function):
    """`table[numbers]`. Torch's own takes several times as long to add up the slopes."""

    @staticmethod
    def forward(context: Any, table: Tensor, numbers: Array) -> Tensor:
        context.numbers, context.shape = numbers.reshape(-1), table.shape
        return table.index_select(0, torch.from_numpy(context.numbers)).view(*numbers.shape, -1)

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, None]:
        sums = slopes.new_zeros(context.shape)
        rows = slopes.contiguous().view(len(context.numbers), -1)
        _add_rows(rows.numpy(), context.numbers, sums.numpy())
        return sums, None


@jit
def _add_rows(rows: Array, numbers: Array, sums: Array) -> None:
    for i in range(len(rows)):
        row, total = rows[i], sums[numbers[i]]
        for j in range(len(row)):
            total[j] += row[j]
