"""Adding to a counter that several threads share."""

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
    amount = context.cast(builder, values[2], signature.args[2], signature.return_type)
    address = address_of(context, builder, signature, values, 1)
    return builder.atomic_rmw("add", address, amount, "monotonic")
