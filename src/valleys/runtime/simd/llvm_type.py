"""Teaching Numba the type of lanes: its operators, and the way to compile an instruction."""

import operator
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import lower_builtin, models, register_model, type_callable

from valleys.runtime.simd.vector import WIDTH

WORD, LONG = ir.IntType(32), ir.IntType(64)
FLAGS = ir.VectorType(ir.IntType(1), WIDTH)


class LanesType(types.Type):
    def __init__(self, dtype: types.Number) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


def common_type(*kinds: Any) -> Any:
    """The type in which an operation works: that of its first lanes, else a 64-bit scalar."""
    scalar = types.float64 if any(map(is_float, kinds)) else types.int64
    return next((kind for kind in kinds if isinstance(kind, LanesType)), scalar)


def is_float(kind: Any) -> bool:
    return isinstance(getattr(kind, "dtype", kind), types.Float)


def convert(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    """Cast a value, copying a scalar into every lane where lanes are wanted."""
    if not isinstance(wanted, LanesType):
        return context.cast(builder, value, kind, wanted)
    if isinstance(kind, LanesType):
        resize = builder.fpext if wanted.dtype.bitwidth > kind.dtype.bitwidth else builder.fptrunc
        return value if kind == wanted else resize(value, context.get_value_type(wanted))
    blank = context.get_value_type(wanted)(ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, wanted.dtype), WORD(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(WORD, WIDTH)(None))


def operands_of(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    pairs = zip(values, kinds, strict=True)
    return [convert(context, builder, value, kind, common_type(*kinds)) for value, kind in pairs]


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's intrinsics, whose name ends with the type of its first argument."""
    kind = values[0].type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def compare(builder: Any, symbol: str, kind: Any, left: Any, right: Any) -> Any:
    if is_float(kind):
        return builder.fcmp_ordered(symbol, left, right)
    is_signed = getattr(kind, "dtype", kind).signed
    return (builder.icmp_signed if is_signed else builder.icmp_unsigned)(symbol, left, right)


def to_flags(builder: Any, mask: Any) -> Any:
    return builder.bitcast(builder.trunc(mask, ir.IntType(WIDTH)), FLAGS)


def to_mask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), LONG)


def field_of(context: Any, builder: Any, kind: Any, array: Any, name: str, *within: int) -> Any:
    """A part of an array's description, such as its shape."""
    position = context.data_model_manager[kind].get_field_position(name)
    return builder.extract_value(array, [position, *within])


def address_of(context: Any, builder: Any, signature: Any, values: Any, span: int) -> Any:
    """Point at ``array[index]``, the first two arguments. Bounds checks cover ``span`` items."""
    (kind, index_kind), (array, index) = signature.args[:2], values[:2]
    pairs = [(index, index_kind)]
    if isinstance(index_kind, types.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, index), index_kind, strict=True))
    index = [context.cast(builder, value, part, types.intp) for value, part in pairs]
    field = partial(field_of, context, builder, kind, array)
    if span and context.enable_boundscheck:
        last = builder.add(index[-1], LONG(span - 1))
        for axis, place in [*enumerate(index), (len(index) - 1, last)]:
            cgutils.do_boundscheck(context, builder, place, field("shape", axis))
    if kind.layout != "C":
        offsets = [builder.mul(place, field("strides", axis)) for axis, place in enumerate(index)]
        return cgutils.pointer_add(builder, field("data"), reduce(builder.add, offsets))
    offset = index[0]
    for axis in range(1, len(index)):
        offset = builder.add(builder.mul(offset, field("shape", axis)), index[axis])
    return builder.gep(field("data"), [offset])


def _define_operator(function: Callable[..., Any], emit: Callable[..., Any], result: Any) -> None:
    @type_callable(function)
    def infer(_: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            kind = common_type(left, right)
            return (result or kind) if isinstance(kind, LanesType) else None

        return typer

    @lower_builtin(function, LanesType, LanesType)
    @lower_builtin(function, LanesType, types.Number)
    @lower_builtin(function, types.Number, LanesType)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = operands_of(context, builder, signature.args, values)
        return emit(builder, common_type(*signature.args), *operands)


def _arithmetic(on_floats: str, on_integers: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: Any, left: Any, right: Any) -> Any:
        return getattr(builder, on_floats if is_float(kind) else on_integers)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: Any, left: Any, right: Any) -> Any:
        return to_mask(builder, compare(builder, symbol, kind, left, right))

    return emit


def _power(builder: Any, _: Any, base: Any, exponent: Any) -> Any:
    return call(builder, "pow", base.type, base, exponent)


for _function, _emit in {
    operator.add: _arithmetic("fadd", "add"),
    operator.sub: _arithmetic("fsub", "sub"),
    operator.mul: _arithmetic("fmul", "mul"),
    operator.truediv: _arithmetic("fdiv", "sdiv"),
    operator.and_: _arithmetic("and_", "and_"),
    operator.xor: _arithmetic("xor", "xor"),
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


def compiles(twin: Callable[..., Any], infer: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call a twin, as the code that this emits. ``infer`` gives its result's type."""
    type_callable(twin)(lambda _: infer)
    return lower_builtin(twin, types.VarArg(types.Any))


@cache
def has_feature(name: str) -> bool:
    """Whether kernels are compiled for a processor with this feature of LLVM's, such as avx2."""
    chosen = config.CPU_FEATURES
    return f"+{name}" in (codegen.get_host_cpu_features() if chosen is None else chosen).split(",")
