"""Numba's compiler, cut down to what kernels need, since a user's first run waits for it.

Numba would optimise each helper and make machine code of it, and again in each of its callers.
Here a helper is only written out as LLVM's instructions, and is optimised as part of each kernel.
"""

import gc
from collections.abc import Callable
from copy import copy
from functools import cache
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, codegen, compiler, ir, typed_passes, typing, untyped_passes
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from valleys.runtime.lowering import Lowering, is_extreme, overrides


class _KernelLibrary(codegen.JITCodeLibrary):
    @overrides(codegen.JITCodeLibrary)
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # It only unpacks Python's arguments.
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")

    @overrides(codegen.JITCodeLibrary)
    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    @overrides(codegen.JITCodeLibrary)
    def _optimize_final_module(self) -> None:
        pass

    @overrides(codegen.JITCodeLibrary)
    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperLowering(Lowering):
    """A helper takes its tuples whole. It returns an error code, and stores its result."""

    @overrides(Lowering)
    def emit_environment_object(self) -> None:
        pass

    @overrides(Lowering)
    def setup_function(self, description: Any) -> None:
        self.function = _declare(self.context, self.module, description)
        self.function.attributes.add("alwaysinline")
        self.builder = llvm.IRBuilder(self.function.append_basic_block("entry"))
        self.call_helper = self.call_conv.init_call_helper(self.builder)

    @overrides(Lowering)
    def extract_function_arguments(self) -> None:
        self.fnargs = self.function.args[2:]

    @overrides(Lowering)
    def lower_inst(self, step: Any) -> None:
        if not isinstance(step, ir.Return):
            super().lower_inst(step)
            return
        self.builder.store(self._cast_var(step.value, self.fndesc.restype), self.function.args[0])
        self.builder.ret(cgutils.int32_t(0))


def _declare(context: Any, module: Any, description: Any) -> Any:
    result, *arguments = map(context.get_value_type, (description.restype, *description.argtypes))
    error = context.call_conv.get_function_type(types.none, ()).args[1]
    kind = llvm.FunctionType(cgutils.int32_t, [result.as_pointer(), error, *arguments])
    return cgutils.get_or_insert_function(module, kind, description.unique_name)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lower(typed_passes.BaseNativeLowering):
    _name = "valleys_lowering"
    lowering_class: Any = Lowering

    @overrides(typed_passes.BaseNativeLowering)
    def run_pass(self, state: Any) -> bool:
        is_helper = state.flags.no_compile
        kind = _HelperLibrary if is_helper else _KernelLibrary
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        self.lowering_class = _HelperLowering if is_helper else Lowering
        return bool(super().run_pass(state))


class Compiler(compiler.CompilerBase):
    """Kernels have no closures, comprehensions, generators or ``with`` blocks."""

    @overrides(compiler.CompilerBase)
    def define_pipelines(self) -> list[Any]:
        self.state.typingctx = _remembering(self.state.typingctx)
        pipeline = PassManager("kernel")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.RewriteSemanticConstants,
            untyped_passes.DeadBranchPrune,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            _Lower,
            typed_passes.NoPythonBackend,
        ):
            pipeline.add_pass(step, step._name)
        pipeline.finalize()
        return [pipeline]

    @overrides(compiler.CompilerBase)
    def compile_extra(self, function: Any) -> Any:
        """Compiling makes millions of objects, which the collector would go through many times."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


@cache
def _remembering(original: Any) -> Any:
    """A typing context that works out each kind of call only once."""
    context, known = copy(original), {}

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not all(isinstance(kind, types.Type) for kind in arguments):
            return original.resolve_function_type(function, arguments, keywords)
        if is_extreme(function, arguments):
            return typing.signature(
                original.unify_types(*map(types.unliteral, arguments)), *arguments
            )
        if (key := (function, *arguments)) not in known:
            known[key] = original.resolve_function_type(function, arguments, keywords)
        return known[key]

    context.resolve_function_type = resolve
    return context


def define_helper(function: Callable[..., Any], choose: Callable[..., Any]) -> None:
    """Let kernels call a function. ``choose`` gives its body from the types of its arguments."""

    def lowered(kinds: Any) -> Any:
        return _lower_helper(choose(*kinds), kinds, ConfigStack().top().boundscheck)

    class Template(AbstractTemplate):
        key = function

        def generic(self, kinds: Any, _: Any) -> Any:
            # Whole numbers are computed in 64 bits anyway, so one version serves for all widths.
            kinds = tuple(types.int64 if kind in types.signed_domain else kind for kind in kinds)
            return typing.signature(lowered(kinds).signature.return_type, *kinds)

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        helper = lowered(signature.args)
        context.add_linking_libs([helper.library])
        result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))
        callee = _declare(context, builder.module, helper.fndesc)
        error = builder.call(callee, [result, builder.function.args[1], *values])
        with cgutils.if_unlikely(builder, builder.icmp_signed("!=", error, error.type(0))):
            builder.ret(error)
        return builder.load(result)

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(call)


@cache
def _lower_helper(function: Callable[..., Any], kinds: Any, _checks_bounds: bool | None) -> Any:
    flags = ConfigStack().top().copy()
    flags.no_compile = flags.no_cpython_wrapper = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    return Compiler(*contexts, None, kinds, None, flags, {}).compile_extra(function)
