"""A compiler for kernels in which only an index with a minus sign counts from the end.

Numba lets any signed index do so, and tests for that on every access. Leaving the test out makes
OPTICS 15% faster. So ``a[-1]``, ``a[row, -1]`` and ``a[-back]`` mean what they do in Python, and
any other index must not be negative: ``make check-bounds`` raises an IndexError if it is.
"""

import operator
from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.core.typed_passes import NopythonTypeInference


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndexes(FunctionPass):
    _name = "valleys_unsigned_indexes"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        for step, signature in list(state.calltypes.items()):
            is_access = isinstance(step, ir.SetItem) or getattr(step, "op", "") == "getitem"
            if is_access and isinstance(signature.args[0], types.Array):
                array, kind, *value = signature.args
                kind = _index_type(state.func_ir, step.index, kind)
                del state.calltypes[step]
                state.calltypes[step] = signature.replace(args=(array, kind, *value))
        return True


def _index_type(function: Any, index: Any, kind: Any) -> Any:
    """The type to give an index: unsigned, but for the parts that are written with a minus."""
    source = guard(get_definition, function, index)
    if isinstance(kind, types.BaseTuple):
        is_spelled_out = getattr(source, "op", "") == "build_tuple"
        parts = zip(source.items if is_spelled_out else [None] * len(kind), kind, strict=True)
        return types.Tuple.from_types([_index_type(function, *part) for part in parts])
    return types.uintp if isinstance(kind, types.Integer) and not _has_minus(source) else kind


def _has_minus(source: Any) -> bool:
    if isinstance(source, ir.Const | ir.Global | ir.FreeVar):
        return bool(source.value < 0)
    return isinstance(source, ir.Expr) and source.op == "unary" and source.fn is operator.neg


class Compiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_UnsignedIndexes, NopythonTypeInference)
        pipeline.finalize()
        return [pipeline]
