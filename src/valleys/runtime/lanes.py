"""Sixteen numbers at a time: explicit vector instructions for kernels.

The compiler vectorises none of the loops that matter here, since they select, compare and keep
their sums in order. So kernels hold ``Lanes``, which LLVM maps to the vectors of any processor.
Arithmetic works lane by lane, rounds as on scalars and takes a scalar on either side. A comparison
gives a *mask*: an integer whose bit i is the answer in lane i.
"""

import operator
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from valleys.runtime.arrays import Floats

WIDTH = 16
ALL = (1 << WIDTH) - 1

Lanes: TypeAlias = Any

_WORD, _LONG = ir.IntType(32), ir.IntType(64)
_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)


class LanesType(types.Type):
    def __init__(self, dtype: types.Number) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


def rows_of_lanes(count: int) -> Floats:
    """Allocate scratch rows of one ``Lanes`` each, aligned so that none straddles cache lines."""
    spare = np.empty(count * WIDTH + 8)
    skip = -spare.__array_interface__["data"][0] % 64 // 8
    return spare[skip : skip + count * WIDTH].reshape(count, WIDTH)


def _common(*kinds: Any) -> Any:
    """The type in which an operation works: that of its first lanes, else a 64-bit scalar."""
    scalar = types.float64 if any(map(_is_float, kinds)) else types.int64
    return next((kind for kind in kinds if isinstance(kind, LanesType)), scalar)


def _is_float(kind: Any) -> bool:
    return isinstance(getattr(kind, "dtype", kind), types.Float)


def _convert(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    """Cast a value, copying a scalar into every lane where lanes are wanted."""
    if not isinstance(wanted, LanesType):
        return context.cast(builder, value, kind, wanted)
    if isinstance(kind, LanesType):
        resize = builder.fpext if wanted.dtype.bitwidth > kind.dtype.bitwidth else builder.fptrunc
        return value if kind == wanted else resize(value, context.get_value_type(wanted))
    blank = context.get_value_type(wanted)(ir.Undefined)
    first = builder.insert_element(
        blank, context.cast(builder, value, kind, wanted.dtype), _WORD(0)
    )
    return builder.shuffle_vector(first, blank, ir.VectorType(_WORD, WIDTH)(None))


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    pairs = zip(values, kinds, strict=True)
    return [_convert(context, builder, value, kind, _common(*kinds)) for value, kind in pairs]


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's intrinsics, whose name ends with the type of its first argument."""
    kind = values[0].type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{WIDTH}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _compare(builder: Any, symbol: str, kind: Any, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(kind) else builder.icmp_signed)(symbol, left, right)


def _flags(builder: Any, mask: Any) -> Any:
    return builder.bitcast(builder.trunc(mask, ir.IntType(WIDTH)), _FLAGS)


def _address(context: Any, builder: Any, signature: Any, values: Any, span: int) -> Any:
    """Point at ``array[index]``, the first two arguments. Bounds checks cover ``span`` items."""
    array_kind, index_kind = signature.args[:2]
    array = context.make_array(array_kind)(context, builder, values[0])
    pairs = [(values[1], index_kind)]
    if isinstance(index_kind, types.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True))
    index = [context.cast(builder, value, kind, types.intp) for value, kind in pairs]
    if span and context.enable_boundscheck:
        for probe in index, [*index[:-1], builder.add(index[-1], index[-1].type(span - 1))]:
            cgutils.get_item_pointer(context, builder, array_kind, array, probe, boundscheck=True)
    return cgutils.get_item_pointer(context, builder, array_kind, array, index)


def _define_operator(function: Callable[..., Any], emit: Callable[..., Any], result: Any) -> None:
    @type_callable(function)
    def infer(_: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            kind = _common(left, right)
            return (result or kind) if isinstance(kind, LanesType) else None

        return typer

    @lower_builtin(function, LanesType, LanesType)
    @lower_builtin(function, LanesType, types.Number)
    @lower_builtin(function, types.Number, LanesType)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature.args, values)
        return emit(builder, _common(*signature.args), *operands)


def _arithmetic(on_floats: str, on_integers: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: Any, left: Any, right: Any) -> Any:
        return getattr(builder, on_floats if _is_float(kind) else on_integers)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: Any, left: Any, right: Any) -> Any:
        flags = _compare(builder, symbol, kind, left, right)
        return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), _LONG)

    return emit


def _power(builder: Any, _: Any, base: Any, exponent: Any) -> Any:
    return _call(builder, "pow", base.type, base, exponent)


for _function, _emit in {
    operator.add: _arithmetic("fadd", "add"),
    operator.sub: _arithmetic("fsub", "sub"),
    operator.mul: _arithmetic("fmul", "mul"),
    operator.truediv: _arithmetic("fdiv", "sdiv"),
    operator.and_: _arithmetic("and_", "and_"),
    operator.pow: _power,
}.items():
    _define_operator(_function, _emit, None)
for _function, _emit in {
    operator.lt: _comparison("<"),
    operator.le: _comparison("<="),
    operator.gt: _comparison(">"),
    operator.ge: _comparison(">="),
    operator.eq: _comparison("=="),
    operator.ne: _comparison("!="),
}.items():
    _define_operator(_function, _emit, types.int64)


def _instruction(infer: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel's built-in from the code that emits it. ``infer`` gives its result's type."""

    def define(emit: Callable[..., Any]) -> Any:
        def typer(_: Any, *kinds: Any) -> Any:
            return infer(*kinds)(*kinds), emit

        # Numba binds the arguments by this signature, which starts with its typing context.
        context = Parameter("context", Parameter.POSITIONAL_ONLY)
        parameters = [context, *Signature.from_callable(infer).parameters.values()]
        vars(typer).update(__signature__=Signature(parameters))
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return define


@_instruction(lambda array, index: LanesType(array.dtype))
def load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``load(array, index)``: the items from that index on, along the contiguous last axis."""
    address = _address(context, builder, signature, values, WIDTH)
    kind = context.get_value_type(signature.return_type)
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1, typ=kind)


@_instruction(lambda array, index, mask: LanesType(array.dtype))
def load_some(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``load_some(array, index, mask)``: ``load``, but other lanes are 0 and are not read."""
    kind = context.get_value_type(signature.return_type)
    address = builder.bitcast(_address(context, builder, signature, values, 1), kind.as_pointer())
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(kind, [address.type, _FLAGS, kind]),
        f"llvm.masked.load.v{WIDTH}{kind.element.intrinsic_name}.p0",
    )
    return builder.call(function, [address, _flags(builder, values[2]), kind(None)])


@_instruction(lambda array, index, lanes: types.none)
def store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``store(array, index, lanes)``: the reverse of ``load``."""
    address = _address(context, builder, signature, values, WIDTH)
    wanted = LanesType(signature.args[0].dtype)
    lanes = _convert(context, builder, values[2], signature.args[2], wanted)
    if _is_float(wanted):
        # Else storing a choice becomes a masked store, and the next load of it stalls.
        lanes = _call(builder, "arithmetic.fence", lanes.type, lanes)
    builder.store(lanes, builder.bitcast(address, lanes.type.as_pointer()), align=1)
    return context.get_dummy_value()


@_instruction(lambda array, index: types.none)
def prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``prefetch(array, index)``: start fetching an item that will be read soon."""
    address = builder.bitcast(_address(context, builder, signature, values, 0), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _WORD, _WORD, _WORD])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _WORD(0), _WORD(3), _WORD(1)])  # Read, keep, data.
    return context.get_dummy_value()


@_instruction(lambda value: LanesType(types.unliteral(value)))
def spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``spread(value)``: the value in every lane."""
    return _convert(context, builder, values[0], signature.args[0], signature.return_type)


@_instruction(lambda: LanesType(types.int32))
def ramp(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``ramp()``: each lane's own number."""
    return ir.VectorType(_WORD, WIDTH)([_WORD(number) for number in range(WIDTH)])


@_instruction(lambda lanes, number: lanes.dtype)
def lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``lane(lanes, number)``: the value in one lane."""
    return builder.extract_element(*values)


@_instruction(lambda mask, chosen, other: _common(chosen, other))
def where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``where(mask, chosen, other)``: a choice without a branch, also between two scalars."""
    is_mask = isinstance(signature.return_type, LanesType)
    condition = _flags(builder, values[0]) if is_mask else values[0]
    choice = builder.select(condition, *_operands(context, builder, signature.args[1:], values[1:]))
    # Without this mark, LLVM turns choices between scalars back into branches.
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


@_instruction(lambda lanes, mask: lanes)
def pack(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``pack(lanes, mask)``: the masked lanes first, in order, and then anything."""
    lanes, mask = values[0], _flags(builder, values[1])
    name = "experimental.vector.compress"
    return _call(builder, name, lanes.type, lanes, mask, lanes.type(ir.Undefined))


def _extreme(symbol: str) -> Any:
    @_instruction(lambda left, right: _common(left, right))
    def extreme(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = _operands(context, builder, signature.args, values)
        wins = _compare(builder, symbol, signature.return_type, left, right)
        return builder.select(wins, left, right)

    return extreme


def _across(symbol: str) -> Any:
    @_instruction(lambda lanes: lanes.dtype)
    def across(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[0]
        for distance in 8, 4, 2, 1:
            partners = ir.VectorType(_WORD, WIDTH)([_WORD(at ^ distance) for at in range(WIDTH)])
            other = builder.shuffle_vector(lanes, lanes, partners)
            wins = _compare(builder, symbol, signature.args[0], lanes, other)
            lanes = builder.select(wins, lanes, other)
        return builder.extract_element(lanes, _WORD(0))

    return across


# Of two operands, lanes or scalars. They compile faster than min and max, which mind NaN.
smaller, larger = _extreme("<"), _extreme(">")
# Of all the lanes of one operand.
least, greatest = _across("<"), _across(">")


@_instruction(lambda value: value)
def magnitude(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``magnitude(value)``: the absolute value of floats, lanes or scalar."""
    return _call(builder, "fabs", values[0].type, *values)


@_instruction(lambda count: types.int64)
def first_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``first_lanes(count)``: the mask of so many lanes, or of all if there are fewer."""
    count = context.cast(builder, values[0], signature.args[0], types.int64)
    count = _call(builder, "smin", _LONG, count, _LONG(WIDTH))
    return builder.sub(builder.shl(_LONG(1), count), _LONG(1))


@_instruction(lambda mask: types.int64)
def count_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``count_bits(mask)``: how many lanes a mask holds."""
    return _call(builder, "ctpop", _LONG, *values)


@_instruction(lambda mask: types.int64)
def lowest_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``lowest_bit(mask)``: the first lane that a mask holds."""
    return _call(builder, "cttz", _LONG, values[0], cgutils.false_bit)


@_instruction(lambda value: types.int64)
def bits_of(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``bits_of(value)``: the bits of a float64, as an integer."""
    return builder.bitcast(values[0], _LONG)


@_instruction(lambda left, right, total: total)
def multiply_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``multiply_add(left, right, total)``: rounded once or twice, so never for a distance."""
    operands = _operands(context, builder, signature.args, values)
    return _call(builder, "fmuladd", operands[0].type, *operands)


@_instruction(lambda lanes: lanes)
def fraction(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``fraction(lanes)``: how far floats lie above a whole number."""
    return builder.fsub(values[0], _call(builder, "floor", values[0].type, *values))


@_instruction(lambda lanes: lanes)
def to_pattern(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``to_pattern(lanes)``: the bits of each float32, read as a number."""
    return builder.sitofp(builder.bitcast(values[0], ir.VectorType(_WORD, WIDTH)), values[0].type)


@_instruction(lambda lanes: lanes)
def from_pattern(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``from_pattern(lanes)``: the reverse of ``to_pattern``."""
    return builder.bitcast(builder.fptosi(values[0], ir.VectorType(_WORD, WIDTH)), values[0].type)


@_instruction(lambda square: types.none)
def transpose(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``transpose(square)``: flip an array of ``WIDTH`` rows of lanes in place."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    kind = context.get_value_type(LanesType(signature.args[0].dtype))
    first = builder.bitcast(data, kind.as_pointer())
    places = [builder.gep(first, [_WORD(row)]) for row in range(WIDTH)]
    rows, half = [builder.load(place, align=1, typ=kind) for place in places], WIDTH // 2
    riffles = [
        ir.VectorType(_WORD, WIDTH)(
            [_WORD(start + at // 2 + at % 2 * WIDTH) for at in range(WIDTH)]
        )
        for start in (0, half)
    ]
    # A riffle turns the bits of an item's row and column by one place, so four swap the two.
    for _ in range(4):
        pairs = zip(rows[:half], rows[half:], strict=True)
        rows = [builder.shuffle_vector(*pair, riffle) for pair in pairs for riffle in riffles]
    for row, place in zip(rows, places, strict=True):
        builder.store(row, place, align=1)
    return context.get_dummy_value()


@_instruction(lambda: types.float32[::1])
def registers(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """``registers()``: room for 16 float32 lanes, held in registers if indexed by short loops."""
    array, size = context.make_array(signature.return_type)(context, builder), 16 * WIDTH
    data = cgutils.alloca_once(builder, ir.ArrayType(ir.FloatType(), size))
    data = builder.bitcast(data, array.data.type)
    context.populate_array(
        array, data=data, shape=[_LONG(size)], strides=[_LONG(4)], itemsize=4, meminfo=None
    )
    return array._getvalue()
