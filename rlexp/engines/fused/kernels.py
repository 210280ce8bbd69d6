"""The arithmetic of dense layers, on row-major matrices whose rows are whole vectors wide.

Each output is summed in the same order however many rows there are. So, unlike with BLAS, a
copy's action does not depend on which other copies share its batch.
"""

from typing import Any

from numba import int64

from rlexp.arrays import Array
from rlexp.compiled import inlined, inner
from rlexp.engines.simd import (
    LANES,
    TILE,
    WIDE,
    if_greater,
    load,
    multiply_add,
    multiply_tile,
    stack_floats,
    store,
    total,
    transpose_tile,
)

Vector = Any
Strided = tuple[Array, int, int]  # A matrix: its memory, the step per row, the step per column.
Start = tuple[Array, int]  # What the sums start from: memory, and the step per row.
Shape = tuple[int, int, int]  # Rows, terms in each sum, columns.

_PANEL_TERMS = 256
_PANEL_SIZE = _PANEL_TERMS * WIDE
_ROW_LANES = 64  # One row needs this many sums under way to keep the processor busy.


def _column_product(lanes: int) -> Any:
    def columns(a: Strided, b: Array, start: Start, out: Array, shape: Shape, first: int) -> int:
        """From the first column, for as long as whole tiles fit. Returns where it stopped."""
        (left, down, across), (sums, sums_step), (rows, terms, width) = a, start, shape
        j = first
        while j + lanes <= width:
            right = b, j, width
            if width > 64 and rows > 16 and terms <= _PANEL_TERMS:
                # Rows this far apart would push each other out of the cache, so they are packed.
                panel = stack_floats(_PANEL_SIZE)
                for k in range(terms):
                    store(panel, k * lanes, load(b, k * width + j, lanes))
                right = panel, 0, lanes
            i = 0
            while i < rows:
                its_left = left, i * down, down, across
                its_start, its_out = (
                    (sums, i * sums_step + j, sums_step),
                    (out, i * width + j, width),
                )
                if rows - i >= 6 and rows - i != 8:
                    multiply_tile(its_left, right, its_start, its_out, terms, 6, lanes)
                    i += 6
                elif rows - i >= 4:
                    multiply_tile(its_left, right, its_start, its_out, terms, 4, lanes)
                    i += 4
                else:
                    multiply_tile(its_left, right, its_start, its_out, terms, 1, lanes)
                    i += 1
            j += lanes
        return j

    columns.__qualname__ = f"columns_{lanes}"  # Symbols in cached code are told apart by name.
    return inner(columns)


_wide_columns, _narrow_columns = _column_product(WIDE), _column_product(LANES)


@inner
def product(a: Strided, b: Array, start: Start, out: Array, shape: Shape) -> None:
    """out = start + a @ b."""
    (left, down, across), (first, first_step), (rows, terms, width) = a, start, shape
    if rows < 4 and width % _ROW_LANES == 0:
        for i in range(rows):
            for j in range(0, width, _ROW_LANES):
                its_left, its_start = (left, i * down, down, across), (first, i * first_step + j, 0)
                its_out = out, i * width + j, 0
                multiply_tile(its_left, (b, j, width), its_start, its_out, terms, 1, _ROW_LANES)
        return
    done = _wide_columns(a, b, start, out, shape, int64(0))
    if done < width:
        _narrow_columns(a, b, start, out, shape, done)


@inlined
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
def activate(sums: Array, out: Array, count: int, relu: bool) -> None:
    for i in range(0, count, LANES):
        x = load(sums, i, LANES)
        store(out, i, if_greater(0.0, x, 0.0, x) if relu else _tanh(x))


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
