"""Changing whole numbers that several threads share."""

from threading import Lock
from typing import Any

from valleys.runtime.arrays import Integers
from valleys.runtime.simd.llvm_type import address_of, compiles

_ADDING = Lock()  # Only for kernels that run as Python.


def fetch_add(counters: Integers, index: int, amount: int) -> int:
    """Add to one of some counters, and return what it held before."""
    with _ADDING:
        counters[index] += amount
        return counters[index] - amount


@compiles(fetch_add, lambda counters, index, amount: counters.dtype)
def _fetch_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _update("add", context, builder, signature, values)


def lower_to(values: Integers, index: int, value: int) -> int:
    """Replace one of some values by a lower one, and return what it held before."""
    with _ADDING:
        before, values[index] = values[index], min(values[index], value)
        return before


@compiles(lower_to, lambda values, index, value: values.dtype)
def _lower_to(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _update("min", context, builder, signature, values)


def _update(operation: str, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    amount = context.cast(builder, values[2], signature.args[2], signature.return_type)
    address = address_of(context, builder, signature, values, 1)
    return builder.atomic_rmw(operation, address, amount, "monotonic")
