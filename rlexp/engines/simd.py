"""A float32 vector type for Numba, so that kernels can keep their sums in registers.

An index counts through an array's memory, whatever its shape, and is not checked. In arithmetic
a number stands for a vector with that number in every lane, and a comparison gives 1 or 0.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_AVX512 = "+avx512f" in (config.CPU_FEATURES or codegen.get_host_cpu_features())
LANES = 32 if _AVX512 else 16  # Two registers.
WIDE = 64 if _AVX512 else 16  # The most lanes at which six sums still fit in registers.
PADDING = 32  # Whole vectors on any CPU.
TILE = 16 if _AVX512 else 8  # The side of the square that `transpose_tile` moves.

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(name=f"float32x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.lanes))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INT, len(lanes))(lanes))


def _repeated(builder: Any, number: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(_FLOAT, lanes)(ir.Undefined), number, _INT(0))
    return _shuffle(builder, first, first, [0] * lanes)


def _as_vectors(context: Any, builder: Any, signature: Any, args: Any) -> Iterator[Any]:
    vector = signature.return_type
    for kind, value in zip(signature.args, args, strict=True):
        if kind != vector:
            number = context.cast(builder, value, kind, types.float32)
            value = _repeated(builder, number, vector.lanes)
        yield value


def _lanewise(operands: tuple[Any, ...], operation: Callable[..., Any]) -> Any:
    """The signature and code of `operation(builder, *vectors)`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return operation(builder, *_as_vectors(context, builder, signature, args))

    return next(each for each in operands if isinstance(each, Vector))(*operands), emit


@intrinsic(prefer_literal=True)
def load(typing_context: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array[index : index + lanes]`, for a constant number of lanes."""
    vector = Vector(lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(
            context, builder, array, args[0], args[1], context.get_value_type(vector)
        )
        return builder.load(address, align=4)

    return vector(array, types.intp, lanes), emit


@intrinsic
def store(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], args[2].type)
        builder.store(args[2], address, align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, value), emit


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    prototype = ir.FunctionType(kind, [kind] * len(vectors))
    full_name = f"llvm.{name}.v{kind.count}f32"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, prototype, full_name), vectors
    )


@intrinsic
def multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _lanewise((a, b, c), lambda builder, *vectors: _call(builder, "fmuladd", *vectors))


@intrinsic
def square_root(typing_context: Any, value: Any) -> Any:
    return _lanewise((value,), lambda builder, vector: _call(builder, "sqrt", vector))


@intrinsic
def if_greater(typing_context: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, and `otherwise` in the rest."""

    def choose(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _lanewise((a, b, then, otherwise), choose)


@intrinsic
def total(typing_context: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        while half := sums.type.count // 2:
            halves = (list(range(start, start + half)) for start in (0, half))
            sums = builder.fadd(*(_shuffle(builder, sums, sums, lanes) for lanes in halves))
        return builder.extract_element(sums, _INT(0))

    return types.float32(value), emit


@intrinsic(prefer_literal=True)
def multiply_tile(
    typing_context: Any, a: Any, b: Any, start: Any, out: Any, terms: Any, rows: Any, lanes: Any
) -> Any:
    """out = start + a @ b, for constant numbers of rows and lanes, with every sum in a register.

    A matrix is (memory, index of its first element, step per row), and `a` has a step per column.
    """
    vector = ir.VectorType(_FLOAT, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def address(matrix: int, kind: Any, *position: Any) -> Any:
            memory, index, *steps = cgutils.unpack_tuple(builder, args[matrix])
            for step, count in zip(steps, position, strict=True):
                index = builder.add(index, builder.mul(step, count))
            return _address(context, builder, signature.args[matrix][0], memory, index, kind)

        sums = [
            (i, cgutils.alloca_once_value(builder, builder.load(address(2, vector, i), align=4)))
            for i in map(cgutils.intp_t, range(rows.literal_value))
        ]
        with cgutils.for_range(builder, args[4]) as term:
            right = builder.load(address(1, vector, term.index), align=4)
            for i, so_far in sums:
                left = builder.load(address(0, _FLOAT, i, term.index))
                factors = _repeated(builder, left, vector.count), right
                builder.store(_call(builder, "fmuladd", *factors, builder.load(so_far)), so_far)
        for i, so_far in sums:
            builder.store(builder.load(so_far), address(3, vector, i), align=4)
        return context.get_dummy_value()

    return types.none(a, b, start, out, types.intp, rows, lanes), emit


@intrinsic
def stack_floats(typing_context: Any, count: Any) -> Any:
    """Aligned scratch memory for a constant number of floats, until the caller returns."""
    kind = types.Array(types.float32, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory = cgutils.alloca_once(builder, _FLOAT, count.literal_value)
        memory.align = 64
        array = context.make_array(kind)(context, builder)
        array.data = memory
        return array._getvalue()

    return (kind(count), emit) if isinstance(count, types.IntegerLiteral) else None


@intrinsic
def transpose_tile(
    typing_context: Any, source: Any, at: Any, step: Any, target: Any, to: Any, target_step: Any
) -> Any:
    """Copy a TILE × TILE square, turned over its diagonal. A step leads from row to row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def row(first_arg: int, number: int) -> Any:
            array, start, stride = args[first_arg : first_arg + 3]
            index = builder.add(start, builder.mul(stride, stride.type(number)))
            line = ir.VectorType(_FLOAT, TILE)
            return _address(context, builder, signature.args[first_arg], array, index, line)

        rows = [builder.load(row(0, number), align=4) for number in range(TILE)]
        # Swap the blocks beside the diagonal, for blocks of each side in turn.
        for side in (2**power for power in range(TILE.bit_length() - 1)):
            upper = [TILE + lane - side if lane & side else lane for lane in range(TILE)]
            lower = [TILE + lane if lane & side else lane + side for lane in range(TILE)]
            rows = [
                _shuffle(builder, rows[n & ~side], rows[n | side], lower if n & side else upper)
                for n in range(TILE)
            ]
        for number, values in enumerate(rows):
            builder.store(values, row(3, number), align=4)
        return context.get_dummy_value()

    return types.none(source, types.intp, types.intp, target, types.intp, types.intp), emit


@intrinsic
def as_vectors(typing_context: Any, matrix: Any) -> Any:
    """A matrix with LANES columns, as an array whose elements are its rows."""
    kind = types.Array(Vector(LANES), 1, "C", aligned=False)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(matrix)(context, builder, args[0])
        array, size = context.make_array(kind)(context, builder), cgutils.intp_t(4 * LANES)
        data = builder.bitcast(source.data, array.data.type)
        shape = [builder.extract_value(source.shape, 0)]
        context.populate_array(
            array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(matrix), emit


@intrinsic
def nearest_whole(typing_context: Any, value: Any) -> Any:
    return _lanewise((value,), lambda builder, vector: _call(builder, "rint", vector))


@intrinsic
def power_of_two(typing_context: Any, exponent: Any) -> Any:
    """For a whole exponent. -127 gives 0, and 128 infinity."""

    def build(builder: Any, vector: Any) -> Any:
        whole = ir.VectorType(_INT, vector.type.count)
        biased = builder.add(builder.fptosi(vector, whole), whole([127] * whole.count))
        return builder.bitcast(builder.shl(biased, whole([23] * whole.count)), vector.type)

    return _lanewise((exponent,), build)


@intrinsic
def exponent_of(typing_context: Any, value: Any) -> Any:
    """⌊log₂⌋ of a positive number."""

    def read(builder: Any, vector: Any) -> Any:
        whole = ir.VectorType(_INT, vector.type.count)
        biased = builder.lshr(builder.bitcast(vector, whole), whole([23] * whole.count))
        return builder.sitofp(builder.sub(biased, whole([127] * whole.count)), vector.type)

    return _lanewise((value,), read)


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = _as_vectors(context, builder, signature, args)
        if instruction in (">", "=="):
            return builder.uitofp(builder.fcmp_ordered(instruction, a, b), a.type)
        return getattr(builder, instruction)(a, b)

    def result_type(typing_context: Any) -> Any:
        return lambda a, b: next((each for each in (a, b) if isinstance(each, Vector)), None)

    for each in operators:
        type_callable(each)(result_type)
        for other in (Vector, types.Number, types.Boolean):
            lower_builtin(each, Vector, other)(emit)
        lower_builtin(each, types.Number, Vector)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv, operator.itruediv)
_define(">", operator.gt)
_define("==", operator.eq)


def padded(size: int) -> int:
    return -(-size // PADDING) * PADDING
