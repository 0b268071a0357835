"""A binary heap of numbered items, least key first. The caller keeps its size."""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline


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
        if heap.keys[above] <= key:
            break
        heap.keys[hole], heap.items[hole] = heap.keys[above], heap.items[above]
        hole = above
    heap.keys[hole], heap.items[hole] = key, item


@inline
def pop(heap: Heap, size: int) -> None:
    """Remove the first item, leaving ``size``. Sinking the hole all the way saves a branch."""
    hole = 0
    while 2 * hole + 1 < size:
        below = 2 * hole + 1
        below += heap.keys[below + 1] < heap.keys[below]
        heap.keys[hole], heap.items[hole] = heap.keys[below], heap.items[below]
        hole = below
    push(heap, hole, heap.keys[size], heap.items[size])
