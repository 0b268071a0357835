"""A binary heap of numbered items, least key first. The caller keeps its size.

No key is negative, so keys are in the order of their bits, and integers compare sooner than floats.
"""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline
from valleys.runtime.simd import bits_of, where


class Heap(NamedTuple):
    keys: Floats
    items: Integers


def make_heap(room: int) -> Heap:
    return Heap(np.empty(room), np.empty(room, np.intp))


@inline
def push(heap: Heap, hole: int, key: float, item: int) -> None:
    """Put an item at the hole or above it. To add one, the hole is the size so far."""
    while hole > 0:
        above = (hole - 1) >> 1
        if bits_of(heap.keys[above]) <= bits_of(key):
            break
        hole = _fill(heap, hole, above)
    heap.keys[hole], heap.items[hole] = key, item


@inline
def pop(heap: Heap, size: int) -> None:
    """Remove the first item, leaving ``size``. Sinking the hole all the way saves a branch."""
    hole = 0
    # Two levels at a time, since the choices on the lower one need not wait for that on the upper.
    while 4 * hole + 6 < size:
        left = 2 * hole + 1
        child = _lesser_child(heap, hole)
        grandchild = where(child == left, _lesser_child(heap, left), _lesser_child(heap, left + 1))
        hole = _fill(heap, _fill(heap, hole, child), grandchild)
    while 2 * hole + 1 < size:
        hole = _fill(heap, hole, _lesser_child(heap, hole))
    push(heap, hole, heap.keys[size], heap.items[size])


@inline
def _lesser_child(heap: Heap, place: int) -> int:
    left = 2 * place + 1
    return left + (bits_of(heap.keys[left + 1]) < bits_of(heap.keys[left]))


@inline
def _fill(heap: Heap, hole: int, place: int) -> int:
    """Move an item into the hole, and return the new hole."""
    heap.keys[hole], heap.items[hole] = heap.keys[place], heap.items[place]
    return place
