"""Disjoint sets, as each item's parent, that several threads may join at once."""

from threading import Lock
from typing import Any

from numba import types

from valleys.runtime.arrays import Integers
from valleys.runtime.kernel import inline
from valleys.runtime.simd import larger, smaller
from valleys.runtime.simd.llvm_type import address_of, compiles

_ADOPTING = Lock()  # Only for kernels that run as Python.


@inline
def find_root(parents: Integers, item: int) -> int:
    """Halves the path on the way. That never writes to a root, so it is safe among threads."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@inline
def unite(parents: Integers, one: int, other: int) -> int:
    """Join the sets of two items, and return the root. The lower one wins, so no cycle forms."""
    while True:
        one, other = find_root(parents, one), find_root(parents, other)
        root, child = smaller(one, other), larger(one, other)
        if root == child or _adopt(parents, child, root):
            return root


def _adopt(parents: Integers, child: int, root: int) -> bool:
    """Give an item a parent, unless another thread has just done so. Says whether it did."""
    with _ADOPTING:
        if parents[child] != child:
            return False
        parents[child] = root
        return True


@compiles(_adopt, lambda parents, child, root: types.boolean)
def _compare_and_swap(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    child, root = (
        context.cast(builder, values[number], signature.args[number], signature.args[0].dtype)
        for number in (1, 2)
    )
    address = address_of(context, builder, signature, values, 1)
    return builder.extract_value(builder.cmpxchg(address, child, root, "seq_cst"), 1)
