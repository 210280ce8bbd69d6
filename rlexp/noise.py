"""Random numbers for kernels: pure functions of a key and a counter, so there is no state."""

import math

from numba import int64, uint64

from rlexp.compiled import inner


@inner
def fold(key: int, number: int) -> int:
    """The key of the numbered sub-stream: output `number` of SplitMix64 seeded with `key`."""
    bits = uint64(key) + uint64(number + 1) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64(bits ^ (bits >> uint64(31)))


@inner
def uniform(key: int, number: int) -> float:
    """In [0, 1)."""
    return (fold(key, number) & (2**53 - 1)) * 2.0**-53


@inner
def normal(key: int, number: int) -> float:
    """Standard normal, by Box and Muller's transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(key, 2 * number)))
    return radius * math.cos(math.tau * uniform(key, 2 * number + 1))
