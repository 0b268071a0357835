"""From Numba's typed steps to LLVM's, in a fraction of the instructions that Numba would write.

Numba passes every array, tuple and range through memory, and leaves it to LLVM to undo that. This
writes the steps of which kernels mostly consist directly, and leaves all others to Numba.

Numba also lets any signed index count from the end, and tests for that on every access. Leaving the
test out makes OPTICS 15% faster. So ``a[-1]``, ``a[row, -1]`` and ``a[-back]`` mean what they do in
Python, and any other index must not be negative: ``make check-bounds`` raises an IndexError if so.
"""

import operator
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite.ir import Undefined
from numba import types
from numba.core import cgutils, ir
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.core.lowering import Lower
from numba.core.pythonapi import NativeValue, PythonAPI

from valleys.runtime.simd.llvm_type import LanesType, address_of, compare, field_of

_RANGES = types.range_state32_type, types.range_state64_type
_COUNTERS = types.range_iter32_type, types.range_iter64_type


def overrides(base: Any) -> Callable[[Any], Any]:
    """Mark a method that replaces one of Numba's. Were that one gone, ours would never be run."""

    def check(method: Any) -> Any:
        if not hasattr(base, method.__name__):
            raise ImportError(
                f"This Numba has no {base.__name__}.{method.__name__}, which valleys overrides. "
                "Install a release that valleys requires, or set VALLEYS_STOCK_NUMBA=1."
            )
        return method

    return check


class Lowering(Lower):
    context: Any

    @overrides(Lower)
    def _find_singly_assigned_variable(self) -> None:
        """A variable needs no memory if it is set once, before all its uses on every path."""
        blocks = self.func_ir.blocks
        self.func_ir._definitions = build_definitions(blocks)
        uses, dominators = compute_use_defs(blocks), compute_cfg_from_blocks(blocks).dominators()
        homes = {name: label for label, names in uses.defmap.items() for name in names}
        faults = Counter({name: len(all) - 1 for name, all in self.func_ir._definitions.items()})
        for label, names in uses.usemap.items():
            for name in names & homes.keys():
                faults[name] += homes[name] >= label or homes[name] not in dominators[label]
        self._singly_assigned_vars = {name for name in homes if not faults[name]}
        self._blk_local_varmap: dict[str, Any] = {}

    @overrides(Lower)
    def post_block(self, block: Any) -> None:
        """Forbid unrolling a loop of unknown length. Ours are short, and it doubles their code."""
        here = next(label for label, other in self.blocks.items() if other is block)
        if any(target <= here for target in block.terminator.get_targets()):
            forbidding = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
            loop = self.module.add_metadata([str(here)])
            loop.operands = loop, forbidding
            self.builder.block.terminator.set_metadata("llvm.loop", loop)

    @overrides(Lower)
    def create_cpython_wrapper(self, release_gil: bool = False) -> None:
        self.context = self.context.subtarget(get_python_api=partial(_Unpacker, self.context))
        super().create_cpython_wrapper(release_gil)

    @overrides(Lower)
    def lower_expr(self, result: Any, step: Any) -> Any:
        if step.op == "call":
            return self._lower_builtin(result, step) or super().lower_expr(result, step)
        if step.op not in ("getattr", "getiter", "iternext", "pair_first", "pair_second"):
            return super().lower_expr(result, step)
        builder, kind = self.builder, self.typeof(step.value.name)
        value = self.loadvar(step.value.name)
        if step.op.startswith("pair"):
            return builder.extract_value(value, int(step.op == "pair_second"))
        if step.op == "getattr" and isinstance(kind, types.Array) and step.attr == "shape":
            return field_of(self.context, builder, kind, value, "shape")
        if step.op == "getiter" and kind in _RANGES:
            start, stop, stride = cgutils.unpack_tuple(builder, value, 3)
            return self._make(result, cgutils.alloca_once_value(builder, start), stop, stride)
        if step.op == "iternext" and kind in _COUNTERS:
            place, stop, stride = cgutils.unpack_tuple(builder, value, 3)
            number = builder.load(place)
            builder.store(builder.add(number, stride, flags=["nsw"]), place)
            tests = (stride, stride.type(0)), (stop, number), (number, stop)
            goes_on = builder.select(*(builder.icmp_signed(">", *test) for test in tests))
            return self._make(result, number, goes_on)
        return super().lower_expr(result, step)

    def _lower_builtin(self, result: Any, call: Any) -> Any:
        """The value of a ``range``, an array's ``len``, a ``min`` or a ``max``. Otherwise None."""
        function = getattr(self.typeof(call.func.name), "typing_key", None)
        if function is range and result in _RANGES:
            values = [self._cast_var(argument, result.dtype) for argument in call.args]
            number = values[0].type
            values = [number(0), *values] if len(values) == 1 else values
            return self._make(result, *[*values, number(1)][:3])
        if is_extreme(self.typeof(call.func.name), [self.typeof(one.name) for one in call.args]):
            best, *others = (self._cast_var(argument, result) for argument in call.args)
            for other in others:
                wins = compare(self.builder, "<" if function is min else ">", result, other, best)
                best = self.builder.select(wins, other, best)
            return best
        if function is len and isinstance(kind := self.typeof(call.args[0].name), types.Array):
            array = self.loadvar(call.args[0].name)
            return field_of(self.context, self.builder, kind, array, "shape", 0)
        return None

    @overrides(Lower)
    def lower_binop(self, result: Any, step: Any, function: Any) -> Any:
        """Numba would infer the types again, in case a constant has its own code, as powers do."""
        signature = self.fndesc.calltypes[step]
        is_plain = all(isinstance(kind, types.Number | LanesType) for kind in signature.args)
        if not is_plain or function in (operator.pow, operator.ipow):
            return super().lower_binop(result, step, function)
        operands = list(map(self._cast_var, (step.lhs, step.rhs), signature.args))
        value = self.context.get_function(function, signature)(self.builder, operands)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def _make(self, kind: Any, *fields: Any) -> Any:
        value = self.context.get_value_type(kind)(Undefined)
        for number, field in enumerate(fields):
            value = self.builder.insert_value(value, field, number)
        return value

    @overrides(Lower)
    def lower_getitem(self, result: Any, step: Any, array: Any, index: Any, signature: Any) -> Any:
        signature = self._without_wrapping(signature, index)
        if not _is_item(signature):
            return super().lower_getitem(result, step, array, index, signature)
        kind = signature.args[0].dtype
        item = self.context.unpack_value(self.builder, kind, *self._item(signature, array, index))
        return self.context.cast(self.builder, item, kind, result)

    @overrides(Lower)
    def lower_setitem(self, array: Any, index: Any, item: Any, signature: Any) -> Any:
        signature = self._without_wrapping(signature, index)
        if not _is_item(signature):
            return super().lower_setitem(array, index, item, signature)
        kind = signature.args[0].dtype
        place = self._item(signature, array, index)
        return self.context.pack_value(self.builder, kind, self._cast_var(item, kind), *place)

    def _item(self, signature: Any, array: Any, index: Any) -> tuple[Any, int | None]:
        """An item's address, and its alignment if that is not its type's."""
        values = self.loadvar(array.name), self.loadvar(index.name)
        signature = signature.replace(args=(signature.args[0], self.typeof(index.name)))
        address = address_of(self.context, self.builder, signature, values, 1)
        return address, None if signature.args[0].aligned else 1

    def _without_wrapping(self, signature: Any, index: Any) -> Any:
        array, kind, *item = signature.args
        if not isinstance(array, types.Array):
            return signature
        return signature.replace(args=(array, self._index_type(index, kind), *item))

    def _index_type(self, index: Any, kind: Any) -> Any:
        """The type to give an index: unsigned, but for the parts that are written with a minus."""
        source = guard(get_definition, self.func_ir, index)
        if isinstance(kind, types.BaseTuple):
            is_spelled_out = getattr(source, "op", "") == "build_tuple"
            parts = zip(source.items if is_spelled_out else [None] * len(kind), kind, strict=True)
            return types.Tuple.from_types([self._index_type(*part) for part in parts])
        return types.uintp if isinstance(kind, types.Integer) and not _has_minus(source) else kind


class _Unpacker(PythonAPI):
    """Numba has checked the arguments' types before a call, so unpacking them cannot fail."""

    @overrides(PythonAPI)
    def to_native_value(self, kind: Any, item: Any) -> Any:
        builder, layout = self.builder, self.context.get_value_type(kind)
        if isinstance(kind, types.BaseTuple):
            parts = [(part, self.tuple_getitem(item, place)) for place, part in enumerate(kind)]
            values = [self.to_native_value(*part).value for part in parts]
            return NativeValue(self.context.make_tuple(builder, kind, values))
        if isinstance(kind, types.Array):
            array = cgutils.alloca_once(builder, layout)
            self.numba_array_adaptor(item, builder.bitcast(array, self.voidptr))
            return NativeValue(builder.load(array))
        return super().to_native_value(kind, item)


def is_extreme(function: Any, kinds: Any) -> bool:
    """Whether a call is ``min`` or ``max`` of numbers. Numba would compile a function for each."""
    are_numbers = len(kinds) > 1 and all(isinstance(kind, types.Number) for kind in kinds)
    return are_numbers and getattr(function, "typing_key", None) in (min, max)


def _has_minus(source: Any) -> bool:
    if isinstance(source, ir.Const | ir.Global | ir.FreeVar):
        return bool(source.value < 0)
    return isinstance(source, ir.Expr) and source.op == "unary" and source.fn is operator.neg


def _is_item(signature: Any) -> bool:
    """Whether an access is to one item of an array, counted from the start."""
    array, index = signature.args[:2]
    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    return isinstance(array, types.Array) and parts == [types.uintp] * array.ndim
