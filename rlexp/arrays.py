"""Arrays laid out in one block of memory, which may be private or shared between processes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Fields = Mapping[str, tuple[tuple[int, ...], DTypeLike]]  # name: (shape, dtype)
State = dict[str, Array]  # What a checkpoint holds, under names like paths.

_CACHE_LINE = 64


def _padded_bytes(shape: tuple[int, ...], dtype: DTypeLike) -> int:
    return -(-math.prod(shape) * np.dtype(dtype).itemsize // _CACHE_LINE) * _CACHE_LINE


def size_of(fields: Fields) -> int:
    return sum(_padded_bytes(*field) for field in fields.values())


def carve(memory: Any, fields: Fields) -> dict[str, Array]:
    """Views of a buffer, each starting on a cache line of its own."""
    arrays: dict[str, Array] = {}
    offset = 0
    for name, (shape, dtype) in fields.items():
        arrays[name] = np.ndarray(shape, dtype, memory, offset)
        offset += _padded_bytes(shape, dtype)
    return arrays


def allocate(fields: Fields) -> dict[str, Array]:
    """Zeroed, aligned arrays. Pages that are never written take no memory."""
    memory = np.zeros(size_of(fields) + _CACHE_LINE, np.uint8)
    return carve(memory[-memory.ctypes.data % _CACHE_LINE :], fields)


def zeros(*shape: int) -> Array:
    """One aligned float32 array."""
    return allocate({"": (shape, np.float32)})[""]


def nest(prefix: str, state: State) -> State:
    return {f"{prefix}/{name}": array for name, array in state.items()}


def within(prefix: str, state: State) -> State:
    """The way back from `nest`."""
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in state.items() if name.startswith(start)}


def load_into(views: State, state: State) -> None:
    for name, view in views.items():
        view[...] = state[name]
