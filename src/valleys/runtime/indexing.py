"""A compiler for kernels in which a computed index is never negative.

Numba lets any signed index count from the end, and tests for that on every access. Leaving the
test out makes OPTICS 15% faster. Only a wholly constant index, as in ``[-1]``, may be negative.
"""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonTypeInference


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndexes(FunctionPass):
    _name = "valleys_unsigned_indexes"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for step, signature in list(state.calltypes.items()):
            is_access = isinstance(step, ir.SetItem) or getattr(step, "op", "") == "getitem"
            if is_access and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[step]
                state.calltypes[step] = signature.replace(args=(array, _unsigned(index), *value))
        return True


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple.from_types([_unsigned(part) for part in index.types])
    is_signed = isinstance(index, types.Integer) and index.signed
    return types.uintp if is_signed else index


class Compiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_UnsignedIndexes, NopythonTypeInference)
        pipeline.finalize()
        return [pipeline]
