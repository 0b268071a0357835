"""Two 16-bit whole numbers in each lane, of which a processor handles twice as many at a time.

They travel in the bits of float32 lanes, and so do their totals, which are 32-bit whole numbers.
An operand that is a scalar goes into every lane.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from valleys.runtime.simd.lane_type import WIDTH, WORD, call, instruction, operands_of

_HALF = ir.IntType(16)
_HALVES, _WORDS = ir.VectorType(_HALF, 2 * WIDTH), ir.VectorType(WORD, WIDTH)


# x86 multiplies halves and adds each lane's two products in one instruction, which LLVM does not
# find by itself. By feature: its name, and the lanes that it takes.
_PAIRED = {"+avx512bw": ("avx512.pmaddw.d.512", 16), "+avx2": ("avx2.pmadd.wd", 8)}


def _pick(builder: Any, first: Any, second: Any, places: Sequence[int]) -> Any:
    """Some items of two vectors laid end to end."""
    kind = ir.VectorType(WORD, len(places))
    return builder.shuffle_vector(first, second, kind([WORD(at) for at in places]))


def _split(builder: Any, halves: Any) -> list[Any]:
    """The first and the second half of each lane, widened."""
    sides = (_pick(builder, halves, halves, range(side, 2 * WIDTH, 2)) for side in (0, 1))
    return [builder.sext(side, _WORDS) for side in sides]


def _add_products(context: Any, builder: Any, total: Any, left: Any, right: Any) -> Any:
    features = context.codegen().magic_tuple()[2].split(",")
    name, lanes = next((_PAIRED[one] for one in _PAIRED if one in features), ("", 0))
    if name:
        kind = ir.FunctionType(ir.VectorType(WORD, lanes), [ir.VectorType(_HALF, 2 * lanes)] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}")
        parts = [
            builder.call(function, [_pick(builder, one, one, places) for one in (left, right)])
            for places in (range(2 * lanes), range(2 * (WIDTH - lanes), 2 * WIDTH))
        ]
        sums = _pick(builder, parts[0], parts[1], range(WIDTH))
    else:
        sums = builder.add(*map(builder.mul, _split(builder, left), _split(builder, right)))
    return builder.add(builder.bitcast(total, _WORDS), sums)


def _on_halves(emit: Any) -> Any:
    """Define an instruction of a total and two operands, given what it does to their halves."""

    def on_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = operands_of(context, builder, signature.args, values)
        result = emit(context, builder, *(builder.bitcast(value, _HALVES) for value in lanes))
        return builder.bitcast(result, lanes[0].type)

    on_lanes.__name__, on_lanes.__doc__ = emit.__name__, emit.__doc__
    return instruction(lambda total, left, right: total)(on_lanes)


@instruction(lambda first, second: first)
def to_halves(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``to_halves(first, second)``: round two lanes of float32, which must fit, into one."""
    rounded = (call(builder, "roundeven", value.type, value) for value in values)
    first, second = (builder.fptosi(value, ir.VectorType(_HALF, WIDTH)) for value in rounded)
    places = [at // 2 + at % 2 * WIDTH for at in range(2 * WIDTH)]
    return builder.bitcast(_pick(builder, first, second, places), values[0].type)


@_on_halves
def add_products(context: Any, builder: Any, total: Any, left: Any, right: Any) -> Any:
    """``add_products(total, left, right)``: add the products of both halves to a total."""
    return _add_products(context, builder, total, left, right)


@_on_halves
def add_lesser(context: Any, builder: Any, total: Any, left: Any, right: Any) -> Any:
    """``add_lesser(total, left, right)``: add the lesser of the operands, in both halves."""
    lesser, ones = call(builder, "smin", _HALVES, left, right), _HALVES([_HALF(1)] * 2 * WIDTH)
    return _add_products(context, builder, total, lesser, ones)


@_on_halves
def widest_gaps(context: Any, builder: Any, gaps: Any, left: Any, right: Any) -> Any:
    """``widest_gaps(gaps, left, right)``: in each half, raise a gap to that of the operands."""
    new = call(builder, "abs", _HALVES, builder.sub(left, right), ir.IntType(1)(0))
    return call(builder, "smax", _HALVES, gaps, new)


@instruction(lambda lanes: lanes)
def greater_half(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``greater_half(lanes)``: the greater half of each lane, as a float32."""
    halves = _split(builder, builder.bitcast(values[0], _HALVES))
    return builder.sitofp(call(builder, "smax", _WORDS, *halves), values[0].type)
