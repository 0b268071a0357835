"""The machine code of the instructions in ``lanes``, which says what each one does."""

from itertools import combinations_with_replacement
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from valleys.runtime.simd import lanes as twins
from valleys.runtime.simd.llvm_type import (
    FLAGS,
    LONG,
    WORD,
    LanesType,
    address_of,
    call,
    common_type,
    compare,
    compiles,
    convert,
    has_feature,
    is_float,
    operands_of,
    to_flags,
    to_mask,
)
from valleys.runtime.simd.vector import WIDTH


@compiles(twins.load, lambda array, index: LanesType(array.dtype))
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = address_of(context, builder, signature, values, WIDTH)
    kind = context.get_value_type(signature.return_type)
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1, typ=kind)


@compiles(twins.load_some, lambda array, index, mask: LanesType(array.dtype))
def _load_some(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = context.get_value_type(signature.return_type)
    address = builder.bitcast(address_of(context, builder, signature, values, 1), kind.as_pointer())
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(kind, [address.type, FLAGS, kind]),
        f"llvm.masked.load.v{WIDTH}{kind.element.intrinsic_name}.p0",
    )
    return builder.call(function, [address, to_flags(builder, values[2]), kind(None)])


@compiles(twins.store, lambda array, index, lanes: types.none)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = address_of(context, builder, signature, values, WIDTH)
    wanted = LanesType(signature.args[0].dtype)
    lanes = convert(context, builder, values[2], signature.args[2], wanted)
    if is_float(wanted):
        # Else storing a choice becomes a masked store, and the next load of it stalls.
        lanes = call(builder, "arithmetic.fence", lanes.type, lanes)
    builder.store(lanes, builder.bitcast(address, lanes.type.as_pointer()), align=1)
    return context.get_dummy_value()


@compiles(twins.prefetch, lambda array, index: types.none)
def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = builder.bitcast(address_of(context, builder, signature, values, 0), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, WORD, WORD, WORD])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, WORD(0), WORD(3), WORD(1)])  # Read, keep, data.
    return context.get_dummy_value()


@compiles(twins.spread, lambda value: LanesType(types.unliteral(value)))
def _spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return convert(context, builder, values[0], signature.args[0], signature.return_type)


@compiles(twins.ramp, lambda: LanesType(types.int32))
def _ramp(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return ir.VectorType(WORD, WIDTH)([WORD(number) for number in range(WIDTH)])


@compiles(twins.lane, lambda lanes, number: lanes.dtype)
def _lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)


@compiles(twins.where, lambda mask, chosen, other: common_type(chosen, other))
def _where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    is_mask = isinstance(signature.return_type, LanesType)
    condition = to_flags(builder, values[0]) if is_mask else values[0]
    choice = builder.select(
        condition, *operands_of(context, builder, signature.args[1:], values[1:])
    )
    # Without this mark, LLVM turns choices between scalars back into branches.
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


@compiles(twins.store_packed, lambda array, index, lanes, mask: types.none)
def _store_packed(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, (whole, mask) = address_of(context, builder, signature, values, WIDTH), values[2:]
    count, pack = 1, lambda builder, lanes, bits: lanes
    if (width := signature.args[2].dtype.bitwidth) >= 32 and has_feature("avx512f"):
        count, pack = 512 // width, _compress
    elif width >= 32 and has_feature("avx2"):
        count, pack = 256 // width, _permute
    # Each part is written to the next free place, which moves on by the lanes that it keeps.
    for start in range(0, WIDTH, count):
        places = ir.VectorType(WORD, count)([WORD(start + at) for at in range(count)])
        bits = builder.and_(builder.lshr(mask, LONG(start)), LONG((1 << count) - 1))
        lanes = pack(builder, builder.shuffle_vector(whole, whole, places), bits)
        builder.store(lanes, builder.bitcast(address, lanes.type.as_pointer()), align=1)
        address = builder.gep(address, [call(builder, "ctpop", LONG, bits)])
    return context.get_dummy_value()


def _compress(builder: Any, lanes: Any, bits: Any) -> Any:
    """LLVM's own way. It is slow without AVX-512, and LLVM 22 gets it wrong on Arm with SVE."""
    count, rest = lanes.type.count, lanes.type(ir.Undefined)
    flags = builder.trunc(bits, ir.IntType(count))
    flags = builder.bitcast(flags, ir.VectorType(FLAGS.element, count))
    return call(builder, "experimental.vector.compress", lanes.type, lanes, flags, rest)


def _permute(builder: Any, lanes: Any, bits: Any) -> Any:
    """Look up the mask in a table of the places from which each of eight words comes."""
    count, words = lanes.type.count, ir.VectorType(WORD, 8)
    places = b"".join(
        bytes(sorted(range(8), key=lambda word: not mask >> word * count // 8 & 1))
        for mask in range(1 << count)
    )
    name, row = f"places_of_{count}", ir.VectorType(ir.IntType(8), 8)
    table = builder.module.globals.get(name) or cgutils.global_constant(
        builder.module, name, cgutils.make_bytearray(places)
    )
    chosen = builder.load(builder.gep(builder.bitcast(table, row.as_pointer()), [bits]), align=1)
    kind = ir.FunctionType(words, [words, words])
    permute = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.permd")
    moved = builder.call(permute, [builder.bitcast(lanes, words), builder.zext(chosen, words)])
    return builder.bitcast(moved, lanes.type)


def _extreme(symbol: str) -> Any:
    def extreme(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = operands_of(context, builder, signature.args, values)
        wins = compare(builder, symbol, signature.return_type, left, right)
        return builder.select(wins, left, right)

    return extreme


def _across(symbol: str) -> Any:
    def across(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[0]
        for distance in 8, 4, 2, 1:
            partners = ir.VectorType(WORD, WIDTH)([WORD(at ^ distance) for at in range(WIDTH)])
            other = builder.shuffle_vector(lanes, lanes, partners)
            wins = compare(builder, symbol, signature.args[0], lanes, other)
            lanes = builder.select(wins, lanes, other)
        return builder.extract_element(lanes, WORD(0))

    return across


compiles(twins.smaller, lambda left, right: common_type(left, right))(_extreme("<"))
compiles(twins.larger, lambda left, right: common_type(left, right))(_extreme(">"))
compiles(twins.least, lambda lanes: lanes.dtype)(_across("<"))
compiles(twins.greatest, lambda lanes: lanes.dtype)(_across(">"))


@compiles(twins.magnitude, lambda value: value)
def _magnitude(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return call(builder, "fabs", values[0].type, *values)


@compiles(twins.square_root, lambda value: value)
def _square_root(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return call(builder, "sqrt", values[0].type, *values)


@compiles(twins.sum_lanes, lambda lanes: lanes.dtype)
def _sum_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return call(builder, "vector.reduce.add", values[0].type.element, *values)


@compiles(twins.count_ones, lambda lanes: LanesType(types.float64))
def _count_ones(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    counts = call(builder, "ctpop", values[0].type, *values)
    return builder.sitofp(counts, context.get_value_type(signature.return_type))


@compiles(twins.first_lanes, lambda count: types.int64)
def _first_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    count = context.cast(builder, values[0], signature.args[0], types.int64)
    count = call(builder, "smin", LONG, count, LONG(WIDTH))
    # As a comparison, since without AVX-512 LLVM would turn a shifted 1 into flags bit by bit.
    limits = convert(context, builder, count, types.int64, LanesType(types.int8))
    numbers = limits.type([limits.type.element(number) for number in range(WIDTH)])
    return to_mask(builder, builder.icmp_signed("<", numbers, limits))


@compiles(twins.count_bits, lambda mask: types.int64)
def _count_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return call(builder, "ctpop", LONG, *values)


@compiles(twins.lowest_bit, lambda mask: types.int64)
def _lowest_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return call(builder, "cttz", LONG, values[0], cgutils.false_bit)


@compiles(twins.bits_of, lambda value: types.int64)
def _bits_of(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], LONG)


@compiles(twins.from_bits, lambda bits: types.float64)
def _from_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], ir.DoubleType())


@compiles(twins.multiply_add, lambda left, right, total: total)
def _multiply_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    operands = operands_of(context, builder, signature.args, values)
    return call(builder, "fmuladd", operands[0].type, *operands)


@compiles(twins.fraction, lambda lanes: lanes)
def _fraction(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.fsub(values[0], call(builder, "floor", values[0].type, *values))


@compiles(twins.to_pattern, lambda lanes: lanes)
def _to_pattern(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.sitofp(builder.bitcast(values[0], ir.VectorType(WORD, WIDTH)), values[0].type)


@compiles(twins.from_pattern, lambda lanes: lanes)
def _from_pattern(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(builder.fptosi(values[0], ir.VectorType(WORD, WIDTH)), values[0].type)


@compiles(twins.transpose, lambda square: types.none)
def _transpose(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    # By blocks one register wide. For the whole square, LLVM would fetch the items one by one.
    side = (512 if has_feature("avx512f") else 256) // signature.args[0].dtype.bitwidth
    kind = ir.VectorType(data.type.pointee, side)

    def places(top: int, left: int) -> list[Any]:
        items = (builder.gep(data, [WORD((top + row) * WIDTH + left)]) for row in range(side))
        return [builder.bitcast(item, kind.as_pointer()) for item in items]

    for corner in combinations_with_replacement(range(0, WIDTH, side), 2):
        blocks = {corner: places(*corner), corner[::-1]: places(*corner[::-1])}
        loaded = [[builder.load(at, align=1, typ=kind) for at in one] for one in blocks.values()]
        for rows, targets in zip(loaded, reversed(blocks.values()), strict=True):
            for row, target in zip(_flipped(builder, rows), targets, strict=True):
                builder.store(row, target, align=1)
    return context.get_dummy_value()


def _flipped(builder: Any, rows: list[Any]) -> list[Any]:
    """Each step swaps one bit of an item's row with that of its column."""
    side, rows = len(rows), list(rows)
    for bit in (1 << step for step in range(side.bit_length() - 1)):
        lower = [at + (side - bit if at & bit else 0) for at in range(side)]
        picks = [
            ir.VectorType(WORD, side)([WORD(at + shift) for at in lower]) for shift in (0, bit)
        ]
        for row in (row for row in range(side) if not row & bit):
            pair = rows[row], rows[row + bit]
            rows[row], rows[row + bit] = (builder.shuffle_vector(*pair, pick) for pick in picks)
    return rows


@compiles(twins.registers, lambda: types.float32[::1])
def _registers(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, size = context.make_array(signature.return_type)(context, builder), 16 * WIDTH
    data = cgutils.alloca_once(builder, ir.ArrayType(ir.FloatType(), size))
    data = builder.bitcast(data, array.data.type)
    context.populate_array(
        array, data=data, shape=[LONG(size)], strides=[LONG(4)], itemsize=4, meminfo=None
    )
    return array._getvalue()
