"""Sixteen numbers at a time: explicit vector instructions for kernels.

The compiler vectorises none of the loops that matter here, since they select, compare and keep
their sums in order. So kernels hold ``Lanes``, which LLVM maps to the vectors of any processor.
Arithmetic works lane by lane, rounds as on scalars and takes a scalar on either side. A comparison
gives a *mask*: an integer whose bit i is the answer in lane i.
"""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from valleys.runtime.arrays import Floats
from valleys.runtime.simd.lane_type import (
    FLAGS,
    LONG,
    WIDTH,
    WORD,
    LanesType,
    address_of,
    call,
    common_type,
    compare,
    convert,
    instruction,
    is_float,
    operands_of,
    to_flags,
)

ALL = (1 << WIDTH) - 1

Lanes: TypeAlias = Any


def rows_of_lanes(count: int) -> Floats:
    """Allocate scratch rows of one ``Lanes`` each, aligned so that none straddles cache lines."""
    spare = np.empty(count * WIDTH + 8)
    skip = -spare.__array_interface__["data"][0] % 64 // 8
    return spare[skip : skip + count * WIDTH].reshape(count, WIDTH)


@instruction(lambda array, index: LanesType(array.dtype))
def load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``load(array, index)``: the items from that index on, along the contiguous last axis."""
    address = address_of(context, builder, signature, values, WIDTH)
    kind = context.get_value_type(signature.return_type)
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1, typ=kind)


@instruction(lambda array, index, mask: LanesType(array.dtype))
def load_some(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``load_some(array, index, mask)``: ``load``, but other lanes are 0 and are not read."""
    kind = context.get_value_type(signature.return_type)
    address = builder.bitcast(address_of(context, builder, signature, values, 1), kind.as_pointer())
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(kind, [address.type, FLAGS, kind]),
        f"llvm.masked.load.v{WIDTH}{kind.element.intrinsic_name}.p0",
    )
    return builder.call(function, [address, to_flags(builder, values[2]), kind(None)])


@instruction(lambda array, index, lanes: types.none)
def store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``store(array, index, lanes)``: the reverse of ``load``."""
    address = address_of(context, builder, signature, values, WIDTH)
    wanted = LanesType(signature.args[0].dtype)
    lanes = convert(context, builder, values[2], signature.args[2], wanted)
    if is_float(wanted):
        # Else storing a choice becomes a masked store, and the next load of it stalls.
        lanes = call(builder, "arithmetic.fence", lanes.type, lanes)
    builder.store(lanes, builder.bitcast(address, lanes.type.as_pointer()), align=1)
    return context.get_dummy_value()


@instruction(lambda array, index: types.none)
def prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``prefetch(array, index)``: start fetching an item that will be read soon."""
    address = builder.bitcast(address_of(context, builder, signature, values, 0), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, WORD, WORD, WORD])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, WORD(0), WORD(3), WORD(1)])  # Read, keep, data.
    return context.get_dummy_value()


@instruction(lambda value: LanesType(types.unliteral(value)))
def spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``spread(value)``: the value in every lane."""
    return convert(context, builder, values[0], signature.args[0], signature.return_type)


@instruction(lambda: LanesType(types.int32))
def ramp(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``ramp()``: each lane's own number."""
    return ir.VectorType(WORD, WIDTH)([WORD(number) for number in range(WIDTH)])


@instruction(lambda lanes, number: lanes.dtype)
def lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``lane(lanes, number)``: the value in one lane."""
    return builder.extract_element(*values)


@instruction(lambda mask, chosen, other: common_type(chosen, other))
def where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``where(mask, chosen, other)``: a choice without a branch, also between two scalars."""
    is_mask = isinstance(signature.return_type, LanesType)
    condition = to_flags(builder, values[0]) if is_mask else values[0]
    choice = builder.select(
        condition, *operands_of(context, builder, signature.args[1:], values[1:])
    )
    # Without this mark, LLVM turns choices between scalars back into branches.
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


@instruction(lambda lanes, mask: lanes)
def pack(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``pack(lanes, mask)``: the masked lanes first, in order, and then anything."""
    return _compress(builder, values[0], to_flags(builder, values[1]))


def _compress(builder: Any, lanes: Any, mask: Any) -> Any:
    # Filling the rest with zeros would crash LLVM for floats, on processors without AVX-512.
    name = "experimental.vector.compress"
    return call(builder, name, lanes.type, lanes, mask, lanes.type(ir.Undefined))


@instruction(lambda array, index, lanes, mask: types.none)
def store_packed(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``store_packed(array, index, lanes, mask)``: store a ``pack`` of 64-bit lanes.

    It goes by halves, since LLVM's own way to split such a ``pack`` crashes.
    """
    address = address_of(context, builder, signature, values, WIDTH)
    flags, half = to_flags(builder, values[3]), WIDTH // 2
    for start in 0, half:
        places = ir.VectorType(WORD, half)([WORD(start + at) for at in range(half)])
        lanes, mask = (builder.shuffle_vector(whole, whole, places) for whole in (values[2], flags))
        packed = _compress(builder, lanes, mask)
        builder.store(packed, builder.bitcast(address, lanes.type.as_pointer()), align=1)
        bits = builder.zext(builder.bitcast(mask, ir.IntType(half)), LONG)
        address = builder.gep(address, [call(builder, "ctpop", LONG, bits)])
    return context.get_dummy_value()


def _extreme(symbol: str) -> Any:
    @instruction(lambda left, right: common_type(left, right))
    def extreme(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = operands_of(context, builder, signature.args, values)
        wins = compare(builder, symbol, signature.return_type, left, right)
        return builder.select(wins, left, right)

    return extreme


def _across(symbol: str) -> Any:
    @instruction(lambda lanes: lanes.dtype)
    def across(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[0]
        for distance in 8, 4, 2, 1:
            partners = ir.VectorType(WORD, WIDTH)([WORD(at ^ distance) for at in range(WIDTH)])
            other = builder.shuffle_vector(lanes, lanes, partners)
            wins = compare(builder, symbol, signature.args[0], lanes, other)
            lanes = builder.select(wins, lanes, other)
        return builder.extract_element(lanes, WORD(0))

    return across


# Of two operands, lanes or scalars. They compile faster than min and max, which mind NaN.
smaller, larger = _extreme("<"), _extreme(">")
# Of all the lanes of one operand.
least, greatest = _across("<"), _across(">")


@instruction(lambda value: value)
def magnitude(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``magnitude(value)``: the absolute value of floats, lanes or scalar."""
    return call(builder, "fabs", values[0].type, *values)


@instruction(lambda value: value)
def square_root(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``square_root(value)``: of floats, lanes or scalar."""
    return call(builder, "sqrt", values[0].type, *values)


@instruction(lambda lanes: lanes.dtype)
def sum_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``sum_lanes(lanes)``: the sum of whole numbers."""
    return call(builder, "vector.reduce.add", values[0].type.element, *values)


@instruction(lambda lanes: LanesType(types.float64))
def count_ones(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``count_ones(lanes)``: how many bits are set in each whole number, as a float."""
    counts = call(builder, "ctpop", values[0].type, *values)
    return builder.sitofp(counts, context.get_value_type(signature.return_type))


@instruction(lambda count: types.int64)
def first_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``first_lanes(count)``: the mask of so many lanes, or of all if there are fewer."""
    count = context.cast(builder, values[0], signature.args[0], types.int64)
    count = call(builder, "smin", LONG, count, LONG(WIDTH))
    return builder.sub(builder.shl(LONG(1), count), LONG(1))


@instruction(lambda mask: types.int64)
def count_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``count_bits(mask)``: how many lanes a mask holds."""
    return call(builder, "ctpop", LONG, *values)


@instruction(lambda mask: types.int64)
def lowest_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``lowest_bit(mask)``: the first lane that a mask holds."""
    return call(builder, "cttz", LONG, values[0], cgutils.false_bit)


@instruction(lambda value: types.int64)
def bits_of(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``bits_of(value)``: the bits of a float64, as an integer."""
    return builder.bitcast(values[0], LONG)


@instruction(lambda left, right, total: total)
def multiply_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``multiply_add(left, right, total)``: rounded once or twice, so never for a distance."""
    operands = operands_of(context, builder, signature.args, values)
    return call(builder, "fmuladd", operands[0].type, *operands)


@instruction(lambda lanes: lanes)
def fraction(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``fraction(lanes)``: how far floats lie above a whole number."""
    return builder.fsub(values[0], call(builder, "floor", values[0].type, *values))


@instruction(lambda lanes: lanes)
def to_pattern(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``to_pattern(lanes)``: the bits of each float32, read as a number."""
    return builder.sitofp(builder.bitcast(values[0], ir.VectorType(WORD, WIDTH)), values[0].type)


@instruction(lambda lanes: lanes)
def from_pattern(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``from_pattern(lanes)``: the reverse of ``to_pattern``."""
    return builder.bitcast(builder.fptosi(values[0], ir.VectorType(WORD, WIDTH)), values[0].type)


@instruction(lambda square: types.none)
def transpose(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``transpose(square)``: flip an array of ``WIDTH`` rows of lanes in place."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    kind = context.get_value_type(LanesType(signature.args[0].dtype))
    first = builder.bitcast(data, kind.as_pointer())
    places = [builder.gep(first, [WORD(row)]) for row in range(WIDTH)]
    rows, half = [builder.load(place, align=1, typ=kind) for place in places], WIDTH // 2
    riffles = [
        ir.VectorType(WORD, WIDTH)([WORD(start + at // 2 + at % 2 * WIDTH) for at in range(WIDTH)])
        for start in (0, half)
    ]
    # A riffle turns the bits of an item's row and column by one place, so four swap the two.
    for _ in range(4):
        pairs = zip(rows[:half], rows[half:], strict=True)
        rows = [builder.shuffle_vector(*pair, riffle) for pair in pairs for riffle in riffles]
    for row, place in zip(rows, places, strict=True):
        builder.store(row, place, align=1)
    return context.get_dummy_value()


@instruction(lambda: types.float32[::1])
def registers(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``registers()``: room for 16 float32 lanes, held in registers if indexed by short loops."""
    array, size = context.make_array(signature.return_type)(context, builder), 16 * WIDTH
    data = cgutils.alloca_once(builder, ir.ArrayType(ir.FloatType(), size))
    data = builder.bitcast(data, array.data.type)
    context.populate_array(
        array, data=data, shape=[LONG(size)], strides=[LONG(4)], itemsize=4, meminfo=None
    )
    return array._getvalue()
