"""Lanes as Python sees them. ``llvm_type`` teaches Numba the same operators."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

WIDTH = 16
ALL = (1 << WIDTH) - 1

_BITS = 1 << np.arange(WIDTH)


def to_flags(mask: int) -> NDArray[np.bool_]:
    return np.int64(mask) & _BITS != 0


def to_items(value: Any, dtype: Any) -> NDArray[Any]:
    """Cast lanes, or copy a scalar into every lane."""
    if isinstance(value, Vector):
        return value.items.astype(dtype)
    return np.asarray(value).astype(dtype).repeat(WIDTH)


def in_common_type(*values: Any) -> list[Any]:
    """Operands in the type of the first lanes among them, or else as 64-bit scalars."""
    for first in values:
        if isinstance(first, Vector):
            return [to_items(value, first.items.dtype) for value in values]
    is_float = any(isinstance(value, float | np.floating) for value in values)
    return [np.asarray(value).astype(np.float64 if is_float else np.int64)[()] for value in values]


def _arithmetic(function: Callable[..., Any]) -> tuple[Any, Any]:
    def apply(left: Any, right: Any) -> "Vector":
        left, right = in_common_type(left, right)
        return Vector(np.asarray(function(left, right), left.dtype))

    return apply, lambda right, left: apply(left, right)


def _comparison(function: Callable[..., Any]) -> Any:
    return lambda left, right: _BITS[function(*in_common_type(left, right))].sum()


def _power(bases: Any, exponents: Any) -> list[Any]:
    """Scalars go to C's pow, as in a kernel. On arrays NumPy may take a rougher one."""
    return [base**exponent for base, exponent in zip(bases, exponents, strict=True)]


class Vector:
    """Sixteen numbers of one type.

    Arithmetic works lane by lane, rounds as on scalars and takes a scalar on either side. A
    comparison gives a *mask*: an integer whose bit i is the answer in lane i. With NaN it is
    false, even for ``!=``.
    """

    __array_ufunc__ = None  # A NumPy scalar on the left then leaves the operation to us.

    def __init__(self, items: NDArray[Any]) -> None:
        self.items = items

    def __repr__(self) -> str:
        return f"Vector({self.items.tolist()})"

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __and__, __rand__ = _arithmetic(operator.and_)
    __xor__, __rxor__ = _arithmetic(operator.xor)
    __pow__, __rpow__ = _arithmetic(_power)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(lambda left, right: (left < right) | (left > right))
