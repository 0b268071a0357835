"""Running a kernel as Python, under ``NUMBA_DISABLE_JIT=1``, with the meaning that it has compiled.

The vector instructions need nothing from here: Python runs their twins.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np


def interpret(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def run(*arguments: Any) -> Any:
        # Machine code overflows and divides by zero without a warning.
        with np.errstate(all="ignore"):
            result = function(*map(_as_in_kernels, arguments))
        return int(result) if isinstance(result, np.integer) else result

    return run


def _as_in_kernels(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.view((_Record, value.dtype) if value.dtype.names else value.dtype, _Array)
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_as_in_kernels, value))
    return np.float64(value) if isinstance(value, float) else _widen(value)


def _widen(value: Any) -> Any:
    """Numba computes with whole numbers in 64 bits, where NumPy would overflow in their own."""
    return np.int64(value) if isinstance(value, np.integer) and value.itemsize < 8 else value


class _Array(np.ndarray):
    def __getitem__(self, index: Any) -> Any:
        return _widen(super().__getitem__(index))


class _Record(np.void):  # type: ignore[misc]
    """Its fields are attributes. In ``np.record``, one called ``size`` or ``item`` is hidden."""

    def __getattribute__(self, name: str) -> Any:
        is_field = name in super().__getattribute__("dtype").names
        return _widen(self[name]) if is_field else super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value
