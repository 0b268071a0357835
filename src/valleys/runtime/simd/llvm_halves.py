"""The machine code of the instructions in ``halves``, which says what each one does."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from valleys.runtime.simd import halves as twins
from valleys.runtime.simd.llvm_type import WORD, call, compiles, has_feature, operands_of
from valleys.runtime.simd.vector import WIDTH

_HALF = ir.IntType(16)
_HALVES, _WORDS = ir.VectorType(_HALF, 2 * WIDTH), ir.VectorType(WORD, WIDTH)

# x86 multiplies and adds neighbouring products in one instruction, which LLVM does not find by
# itself. By feature: its names for halves and for bytes, and the lanes that it takes.
_PAIRED = {
    "avx512bw": ({16: "avx512.pmaddw.d.512", 8: "avx512.pmaddubs.w.512"}, 16),
    "avx2": ({16: "avx2.pmadd.wd", 8: "avx2.pmadd.ub.sw"}, 8),
}


def _pick(builder: Any, first: Any, second: Any, places: Sequence[int]) -> Any:
    """Some items of two vectors laid end to end."""
    kind = ir.VectorType(WORD, len(places))
    return builder.shuffle_vector(first, second, kind([WORD(at) for at in places]))


def _split(builder: Any, halves: Any) -> list[Any]:
    """The first and the second half of each lane, widened."""
    sides = (_pick(builder, halves, halves, range(side, 2 * WIDTH, 2)) for side in (0, 1))
    return [builder.sext(side, _WORDS) for side in sides]


def _on_halves(twin: Any) -> Any:
    """Compile an instruction of a total and two operands, given what it does to their halves."""

    def define(emit: Any) -> Any:
        @compiles(twin, lambda total, left, right: total)
        def on_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            lanes = operands_of(context, builder, signature.args, values)
            result = emit(builder, *(builder.bitcast(value, _HALVES) for value in lanes))
            return builder.bitcast(result, lanes[0].type)

        return emit

    return define


@compiles(twins.to_halves, lambda first, second: first)
def _to_halves(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    rounded = (call(builder, "roundeven", value.type, value) for value in values)
    first, second = (builder.fptosi(value, ir.VectorType(_HALF, WIDTH)) for value in rounded)
    places = [at // 2 + at % 2 * WIDTH for at in range(2 * WIDTH)]
    return builder.bitcast(_pick(builder, first, second, places), values[0].type)


def _paired_products(builder: Any, bits: int, left: Any, right: Any) -> Any:
    """Sums of two products of numbers with so many bits, or None if there is no instruction."""
    names, lanes = next((_PAIRED[one] for one in _PAIRED if has_feature(one)), ({}, 0))
    if not names:
        return None
    count = 16 * lanes // bits
    operand, result = ir.IntType(bits), ir.IntType(2 * bits)
    kind = ir.FunctionType(ir.VectorType(result, count), [ir.VectorType(operand, 2 * count)] * 2)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{names[bits]}")
    parts = []
    for places in range(2 * lanes), range(2 * (WIDTH - lanes), 2 * WIDTH):
        operands = (_pick(builder, one, one, places) for one in (left, right))
        parts.append(builder.call(function, [builder.bitcast(x, kind.args[0]) for x in operands]))
    return _pick(builder, parts[0], parts[1], range(count * WIDTH // lanes))


@_on_halves(twins.add_products)
def _add_products(builder: Any, total: Any, left: Any, right: Any) -> Any:
    sums = _paired_products(builder, 16, left, right)
    if sums is None:
        sums = builder.add(*map(builder.mul, _split(builder, left), _split(builder, right)))
    return builder.add(builder.bitcast(total, _WORDS), sums)


@compiles(twins.add_halves, lambda left, right: left)
def _add_halves(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    lanes = operands_of(context, builder, signature.args, values)
    sums = builder.add(*(builder.bitcast(value, _HALVES) for value in lanes))
    return builder.bitcast(sums, lanes[0].type)


@_on_halves(twins.add_byte_products)
def _add_byte_products(builder: Any, halves: Any, left: Any, right: Any) -> Any:
    sums = _paired_products(builder, 8, left, right)
    if sums is not None:
        return builder.add(halves, sums)
    for take, number in (builder.and_, 255), (builder.lshr, 8):
        one, other = (take(both, _HALVES([_HALF(number)] * 2 * WIDTH)) for both in (left, right))
        halves = builder.add(halves, builder.mul(one, other))
    return halves


@_on_halves(twins.add_lesser)
def _add_lesser(builder: Any, total: Any, left: Any, right: Any) -> Any:
    lesser, ones = call(builder, "smin", _HALVES, left, right), _HALVES([_HALF(1)] * 2 * WIDTH)
    return _add_products(builder, total, lesser, ones)


@_on_halves(twins.widest_gaps)
def _widest_gaps(builder: Any, gaps: Any, left: Any, right: Any) -> Any:
    new = call(builder, "abs", _HALVES, builder.sub(left, right), ir.IntType(1)(0))
    return call(builder, "smax", _HALVES, gaps, new)


@compiles(twins.greater_half, lambda lanes: lanes)
def _greater_half(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    halves = _split(builder, builder.bitcast(values[0], _HALVES))
    return builder.sitofp(call(builder, "smax", _WORDS, *halves), values[0].type)
