"""The decorators that compile our loops, and the one place for Numba's options.

Compiled code never allocates: Python hands it every array that it reads or fills. That lets us
turn off reference counting, which otherwise dominates short functions and their compile time.
"""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from valleys.runtime.interpreted import interpret

Function = TypeVar("Function", bound=Callable[..., Any])

# NumPy's error model makes a division by zero give inf or NaN, and so needs no branch.
OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
IS_STOCK = os.environ.get("VALLEYS_STOCK_NUMBA") == "1"  # Numba's own compiler, and no cache.

if IS_STOCK:

    def define_helper(function: Callable[..., Any], choose: Callable[..., Any]) -> None:
        overload(function, jit_options=OPTIONS, strict=False)(choose)

else:
    from valleys.runtime.cache import KernelCache
    from valleys.runtime.compiler import Compiler, define_helper

    OPTIONS["pipeline_class"] = Compiler


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use. It runs without the GIL.

    Under ``NUMBA_DISABLE_JIT=1`` it stays Python, for a debugger.
    """
    if numba.config.DISABLE_JIT:
        return cast(Function, interpret(function))
    compiled = numba.njit(function, nogil=True, **OPTIONS)
    if not IS_STOCK:
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Let kernels call a helper at no cost. Called from Python, it stays plain Python."""
    define_helper(function, lambda *_: function)
    return function


def by_type(function: Function) -> Function:
    """Let kernels call the method of this name on their first argument, a named tuple.

    The kernel is then compiled, and cached, once for each class of that argument.
    """
    define_helper(function, lambda owner, *_: getattr(owner.instance_class, function.__name__))
    return function
