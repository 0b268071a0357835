"""The decorators that compile our loops, and the one place for Numba's options.

Compiled code never allocates: Python hands it every array that it reads or fills. That lets us
turn off reference counting, which otherwise dominates short functions and their compile time.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import overload, register_jitable

from valleys.runtime.indexing import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])

# NumPy's error model makes a division by zero give inf or NaN, and so needs no branch.
OPTIONS: Any = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": Compiler,
}
INLINE_OPTIONS: Any = {**OPTIONS, "forceinline": True}


class _QuickCache(FunctionCache):
    """Loads machine code without first importing all that compiling needs, which takes 0.4 s."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use. It runs without the GIL."""
    # Numba checks only the kernel's own file, so an edited helper would leave stale machine code.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    compiled = numba.njit(function, nogil=True, **OPTIONS)
    # With no writable folder for the cache, each process compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Let kernels call a helper at no cost. Called from Python, it stays plain Python."""
    return cast(Function, register_jitable(**INLINE_OPTIONS)(function))


def by_type(function: Function) -> Function:
    """Let kernels call the method of this name on their first argument, a named tuple.

    The kernel is then compiled, and cached, once for each class of that argument.
    """

    def select(owner: Any, *_: Any) -> Any:
        return getattr(owner.instance_class, function.__name__)

    overload(function, jit_options=INLINE_OPTIONS, strict=False)(select)
    return function


@cache
def _digest(module: str) -> str:
    """Fingerprint one of our modules together with all that it imports from the package."""
    path = Path(__file__).parents[2].joinpath(*module.split("."))
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
    imported = re.findall(rb"^from (valleys\.\S+) import", source, flags=re.MULTILINE)
    digests = "".join(_digest(name.decode()) for name in imported)
    return hashlib.sha256(source + digests.encode()).hexdigest()[:12]
