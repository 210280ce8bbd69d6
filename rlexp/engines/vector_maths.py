"""Python's own functions for vectors, so that the maths of one sample can run on many at once."""

import math
import operator
from collections.abc import Callable
from typing import Any

from numba.extending import overload

from rlexp.compiled import OPTIONS
from rlexp.engines.simd import (
    Vector,
    exponent_of,
    if_greater,
    multiply_add,
    nearest_whole,
    power_of_two,
)

_LN2, _ROOT2 = math.log(2), math.sqrt(2)
_LN2_HIGH = 355 / 512  # Its whole multiples are exact in float32.


def _for_vectors(builtin: Callable[..., Any]) -> Callable[..., Any]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        @overload(builtin, jit_options=OPTIONS | {"forceinline": True}, strict=False)
        def choose(*args: Any) -> Any:
            return function if isinstance(args[0], Vector) else None

        return function

    return register


@_for_vectors(operator.neg)
def _negative(x: Any) -> Any:
    return -1.0 * x


@_for_vectors(max)
def _larger(a: Any, b: Any) -> Any:
    return if_greater(b, a, b, a)


@_for_vectors(abs)
def _magnitude(x: Any) -> Any:
    return if_greater(0.0, x, -1.0 * x, x)


@_for_vectors(math.exp)
def _exp(x: Any) -> Any:
    """2ⁿ exp(r), by the Taylor series of a small r. Below about -88 it is exactly 0."""
    x = if_greater(x, 89.0, 89.0, if_greater(-88.0, x, -88.0, x))
    n = nearest_whole(x * (1 / _LN2))
    r = multiply_add(n, _LN2_HIGH - _LN2, multiply_add(n, -_LN2_HIGH, x))
    series = multiply_add(r, 1 / 5040, 1 / 720)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = multiply_add(series, r, coefficient)
    return series * power_of_two(n)


@_for_vectors(math.log)
def _log(x: Any) -> Any:
    """n log 2 + log m for an m near 1, by the series of 2 artanh((m - 1) / (m + 1))."""
    n = exponent_of(x * _ROOT2)
    m = x * power_of_two(-1.0 * n)
    s = (m - 1.0) / (m + 1.0)
    series = multiply_add(s * s, 2 / 9, 2 / 7)
    for coefficient in (2 / 5, 2 / 3, 2.0):
        series = multiply_add(series, s * s, coefficient)
    return multiply_add(n, _LN2, s * series)
