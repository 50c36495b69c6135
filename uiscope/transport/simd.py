"""SIMD values for Numba: `LANES` numbers of one type, with NumPy's operators.

This is portable LLVM IR, which the compiler splits to fit the CPU's registers; only `add_byte_products` asks
what the CPU is. Integers wrap around and never widen, and a plain number stands for itself in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from uiscope.transport.compiling import cpu_features

LANES = 32

Lanes: TypeAlias = Any
"""A SIMD value, which exists only inside compiled code."""

_INT32 = ir.IntType(32)
_LANE_NUMBERS = ir.VectorType(_INT32, LANES)(list(range(LANES)))


def padded(count: int) -> int:
    """`count` rounded up to whole lanes."""
    return -(-count // LANES) * LANES


class _LanesType(types.Type):
    """Numba's type for a SIMD value."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    """The representation of a SIMD value in LLVM, as a vector."""

    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def _instruction(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Lets compiled code call `emit(context, builder, signature, *values)` as `emit(*values)`.

    `result` takes the values' types and gives the result's. Unlike an overload, this compiles nothing itself.
    """

    def define(emit: Callable[..., Any]) -> Any:
        type_callable(emit)(lambda _: result)
        lower_builtin(emit, types.VarArg(types.Any))(lambda *call: emit(*call[:3], *call[3]))
        return emit

    return define


def _shuffle(builder: Any, vector: Any, positions: Any) -> Any:
    """`vector[positions]`."""
    positions = list(positions)
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(positions))(positions))


def _broadcast(context: Any, builder: Any, value: Any, given: Any, lanes: Any) -> Any:
    """A value of the type `given` as `lanes`: a plain number is cast, and copied to each."""
    if isinstance(given, _LanesType):
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    single = builder.insert_element(empty, context.cast(builder, value, given, lanes.dtype), _INT32(0))
    return _shuffle(builder, single, [0] * LANES)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    function = ir.FunctionType(result, [value.type for value in values])
    declared = builder.module.globals.get(name) or ir.Function(builder.module, function, name)
    return builder.call(declared, values)


def _by_register(builder: Any, name: str, lanes: int, *values: Any) -> Any:
    """Calls an instruction that takes only so many lanes on each part of the values."""
    count = values[0].type.count
    if count == lanes:
        return _call(builder, name, values[0].type, *values)
    halves = (
        _by_register(builder, name, lanes, *(_shuffle(builder, value, half) for value in values))
        for half in (range(count // 2), range(count // 2, count))
    )
    return builder.shuffle_vector(*halves, ir.VectorType(_INT32, count)(list(range(count))))


def _lanes_among(*given: Any) -> Any:
    return next((kind for kind in given if isinstance(kind, _LanesType)), None)


def _address(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, array).data
    pointer = context.get_value_type(_LanesType(kind.dtype)).as_pointer()
    return builder.bitcast(builder.gep(data, [index]), pointer)


@_instruction(lambda array, index: _LanesType(array.dtype))
def load(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    """`load(array, index)` is `array.flat[index : index + LANES]`, unchecked."""
    return builder.load(_address(context, builder, signature, array, index), align=1)


@_instruction(lambda array, index, value: types.none)
def store(context: Any, builder: Any, signature: Any, array: Any, index: Any, value: Any) -> Any:
    """`store(array, index, value)` is the reverse of `load`."""
    value = _broadcast(context, builder, value, signature.args[2], _LanesType(signature.args[0].dtype))
    builder.store(value, _address(context, builder, signature, array, index), align=1)
    return context.get_dummy_value()


@_instruction(lambda array, index: types.none)
def prefetch(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)` starts to bring that element's cache line nearer. Any index is safe."""
    address = builder.bitcast(_address(context, builder, signature, array, index), ir.IntType(8).as_pointer())
    to_read, second_level, as_data = _INT32(0), _INT32(2), _INT32(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, second_level, as_data)
    return context.get_dummy_value()


@_instruction(lambda value: _LanesType(types.unliteral(value)))
def full(context: Any, builder: Any, signature: Any, value: Any) -> Any:
    """`full(value)` has that number in every lane."""
    return _broadcast(context, builder, value, signature.args[0], signature.return_type)


@_instruction(lambda: _LanesType(types.int32))
def lane_numbers(context: Any, builder: Any, signature: Any) -> Any:
    """`lane_numbers()` is 0, 1, 2 and so on, as int32."""
    return _LANE_NUMBERS


@_instruction(lambda count: _LanesType(types.boolean))
def first_lanes(context: Any, builder: Any, signature: Any, count: Any) -> Any:
    """`first_lanes(count)` is a mask that is true in that many lanes, or in all."""
    count = _broadcast(context, builder, count, signature.args[0], _LanesType(types.int32))
    return builder.icmp_signed("<", _LANE_NUMBERS, count)


@_instruction(lambda mask, a, b: _lanes_among(a, b) or _LanesType(types.unliteral(a)))
def where(context: Any, builder: Any, signature: Any, mask: Any, a: Any, b: Any) -> Any:
    """`where(mask, a, b)`, as in NumPy."""
    a = _broadcast(context, builder, a, signature.args[1], signature.return_type)
    return builder.select(mask, a, _broadcast(context, builder, b, signature.args[2], signature.return_type))


@_instruction(lambda lanes, dtype: _LanesType(dtype.instance_type))
def convert(context: Any, builder: Any, signature: Any, lanes: Any, dtype: Any) -> Any:
    """`convert(lanes, dtype)` turns signed integers into floats, or floats into integers towards zero."""
    cast = builder.sitofp if isinstance(signature.return_type.dtype, types.Float) else builder.fptosi
    return cast(lanes, context.get_value_type(signature.return_type))


@_instruction(lambda lanes, dtype: _LanesType(dtype.instance_type))
def reinterpret(context: Any, builder: Any, signature: Any, lanes: Any, dtype: Any) -> Any:
    """`reinterpret(lanes, dtype)` reads the same bits as another type."""
    return builder.bitcast(lanes, context.get_value_type(signature.return_type))


@_instruction(lambda lanes: lanes.dtype)
def total(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    """`total(lanes)` is the sum of float32, in any order."""
    element = lanes.type.element
    result = _call(builder, f"llvm.vector.reduce.fadd.v{LANES}f32", element, element(-0.0), lanes)
    result.fastmath.add("reassoc")
    return result


@_instruction(lambda lanes: lanes)
def sqrt(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    """`sqrt(lanes)`, for float32."""
    return _call(builder, f"llvm.sqrt.v{LANES}f32", lanes.type, lanes)


@_instruction(lambda lanes: lanes.dtype)
def lowest(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    """`lowest(lanes)` is the least of signed integers."""
    element = lanes.type.element
    return _call(builder, f"llvm.vector.reduce.smin.v{LANES}{element}", element, lanes)


@_instruction(lambda lanes: lanes.dtype)
def highest(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    """`highest(lanes)` is the greatest of float32."""
    return _call(builder, f"llvm.vector.reduce.fmax.v{LANES}f32", lanes.type.element, lanes)


@_instruction(lambda mask: types.int64)
def first(context: Any, builder: Any, signature: Any, mask: Any) -> Any:
    """`first(mask)` is the number of the first true lane, or `LANES` if there is none."""
    bits = builder.bitcast(mask, ir.IntType(LANES))
    return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), ir.IntType(64))


@_instruction(lambda sums, unsigned, signed: sums)
def add_byte_products(
    context: Any, builder: Any, signature: Any, sums: Any, unsigned: Any, signed: Any
) -> Any:
    """`add_byte_products(sums, unsigned, signed)` adds each int32 pair's dot product, as four bytes."""
    signed = _broadcast(context, builder, signed, signature.args[2], signature.return_type)
    for feature, bits in ("+avx512vnni", 512), ("+avxvnni", 256):
        if feature in cpu_features(context):
            name = f"llvm.x86.avx512.vpdpbusd.{bits}"
            return _by_register(builder, name, bits // 32, sums, unsigned, signed)

    # Sums of adjacent 16-bit products, a form that suits any CPU, and that x86 has an instruction for.
    shorts, ints = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
    eight = shorts([8] * 2 * LANES)
    unsigned, signed = builder.bitcast(unsigned, shorts), builder.bitcast(signed, shorts)
    for a, b in (unsigned, signed), (builder.shl(unsigned, eight), builder.shl(signed, eight)):
        a, b = builder.lshr(a, eight), builder.ashr(b, eight)
        products = builder.mul(builder.sext(a, ints), builder.sext(b, ints))
        even, odd = (_shuffle(builder, products, range(start, 2 * LANES, 2)) for start in (0, 1))
        sums = builder.add(sums, builder.add(even, odd))
    return sums


def _overload(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Teaches Numba `function(a, b)` on lanes, as `emit(builder, dtype, a, b)`."""

    def infer(a: Any, b: Any) -> Any:
        lanes = _lanes_among(a, b)
        return lanes and (result or lanes)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _lanes_among(*signature.args)
        a, b = (_broadcast(context, builder, values[at], signature.args[at], lanes) for at in (0, 1))
        return emit(builder, lanes.dtype, a, b)

    type_callable(function)(lambda _: infer)
    for operands in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *operands)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        return getattr(builder, f"f{name}" if isinstance(dtype, types.Float) else name)(a, b)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if isinstance(dtype, types.Float):
            return builder.fcmp_ordered(symbol, a, b)
        return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _choosing(symbol: str) -> Any:
    """The function of `(lanes, b)` that keeps a lane where it compares so with `b`, and else takes `b`."""

    def emit(context: Any, builder: Any, signature: Any, a: Any, b: Any) -> Any:
        b = _broadcast(context, builder, b, signature.args[1], signature.return_type)
        return builder.select(_comparison(symbol)(builder, signature.return_type.dtype, a, b), a, b)

    return _instruction(lambda a, b: a)(emit)


minimum, maximum = _choosing("<"), _choosing(">")

for _name in "add", "sub", "mul", "and_":
    _overload(getattr(operator, _name), _arithmetic(_name))
_overload(operator.truediv, _arithmetic("div"))
for _function, _symbol in (operator.lt, "<"), (operator.eq, "=="):
    _overload(_function, _comparison(_symbol), _LanesType(types.boolean))
type_callable(operator.invert)(lambda _: lambda mask: _lanes_among(mask))
lower_builtin(operator.invert, _LanesType)(lambda context, builder, signature, masks: builder.not_(*masks))
