"""The arithmetic of dense layers, on row-major matrices whose rows are whole vectors wide.

Each output is summed in the same order however many rows there are. So, unlike with BLAS, a
copy's action does not depend on which other copies share its batch.
"""

from typing import Any

from rlexp.arrays import Array
from rlexp.compiled import inner
from rlexp.engines.simd import (
    LANES,
    TILE,
    WIDE,
    element,
    if_greater,
    load,
    multiply_add,
    store,
    total,
    transpose_tile,
)

Vector = Any
Strided = tuple[Array, int, int]  # A matrix: its memory, the step per row, the step per column.
Start = tuple[Array, int]  # What the sums start from: memory, and the step per row.
Shape = tuple[int, int, int]  # Rows, terms in each sum, columns.


def _column_product(lanes: int) -> Any:
    def columns(a: Strided, b: Array, start: Start, out: Array, shape: Shape, j: int) -> None:
        (left, down, across), (first, first_step), (rows, terms, width) = a, start, shape
        for i in range(0, rows - 3, 4):
            sum0 = load(first, i * first_step + j, lanes)
            sum1 = load(first, (i + 1) * first_step + j, lanes)
            sum2 = load(first, (i + 2) * first_step + j, lanes)
            sum3 = load(first, (i + 3) * first_step + j, lanes)
            for k in range(terms):
                right, at = load(b, k * width + j, lanes), i * down + k * across
                sum0 = multiply_add(element(left, at), right, sum0)
                sum1 = multiply_add(element(left, at + down), right, sum1)
                sum2 = multiply_add(element(left, at + 2 * down), right, sum2)
                sum3 = multiply_add(element(left, at + 3 * down), right, sum3)
            store(out, i * width + j, sum0)
            store(out, (i + 1) * width + j, sum1)
            store(out, (i + 2) * width + j, sum2)
            store(out, (i + 3) * width + j, sum3)
        for i in range(rows - rows % 4, rows):
            sum0 = load(first, i * first_step + j, lanes)
            for k in range(terms):
                right = load(b, k * width + j, lanes)
                sum0 = multiply_add(element(left, i * down + k * across), right, sum0)
            store(out, i * width + j, sum0)

    columns.__qualname__ = f"columns_{lanes}"  # Symbols in cached code are told apart by name.
    return inner(columns)


_wide_columns, _narrow_columns = _column_product(WIDE), _column_product(LANES)


@inner
def product(a: Strided, b: Array, start: Start, out: Array, shape: Shape) -> None:
    """out = start + a @ b."""
    width = shape[2]
    for j in range(0, width - WIDE + 1, WIDE):
        _wide_columns(a, b, start, out, shape, j)
    for j in range(width - width % WIDE, width, LANES):
        _narrow_columns(a, b, start, out, shape, j)


@inner
def dot(a: Array, a_start: int, b: Array, b_start: int, width: int) -> float:
    sums = load(a, a_start, LANES) * load(b, b_start, LANES)
    for j in range(LANES, width, LANES):
        sums = multiply_add(load(a, a_start + j, LANES), load(b, b_start + j, LANES), sums)
    return total(sums)


@inner
def transpose(source: Array, target: Array, rows: int, columns: int) -> None:
    for i in range(0, rows, TILE):
        for j in range(0, columns, TILE):
            transpose_tile(source, i * columns + j, columns, target, j * rows + i, rows)


@inner
def _tanh(x: Vector) -> Vector:
    """A minimax rational fit on [-8, 8], good to float32 rounding."""
    x = if_greater(x, 8.0, 8.0, x)
    x = if_greater(-8.0, x, -8.0, x)
    u = x * x
    above = multiply_add(multiply_add(u, 1.520897749e-08, 2.187956669e-05), u, 3.570690150e-03)
    below = multiply_add(multiply_add(u, 8.513798772e-07, 3.409801517e-04), u, 2.616099682e-02)
    above = multiply_add(multiply_add(above, u, 1.344373630e-01), u, 1.0)
    below = multiply_add(multiply_add(below, u, 4.677706415e-01), u, 1.0)
    return x * above / below


@inner
def activate(values: Array, count: int, relu: bool) -> None:
    for i in range(0, count, LANES):
        x = load(values, i, LANES)
        store(values, i, if_greater(0.0, x, 0.0, x) if relu else _tanh(x))


@inner
def through_activation(
    slopes: Array, activations: Array, bias_gradient: Array, rows: int, width: int, relu: bool
) -> None:
    """Turn slopes in a layer's activations into slopes in its sums, and add them to the bias's."""
    for j in range(0, width, LANES):
        bias = load(bias_gradient, j, LANES)
        for at in range(j, rows * width, width):
            slope, y = load(slopes, at, LANES), load(activations, at, LANES)
            slope = if_greater(y, 0.0, slope, 0.0) if relu else slope * (1.0 - y * y)
            store(slopes, at, slope)
            bias = bias + slope
        store(bias_gradient, j, bias)
