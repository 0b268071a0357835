"""Two 16-bit whole numbers in each lane, of which a processor handles twice as many at a time.

They travel in the bits of float32 lanes, and so do their totals, which are 32-bit whole numbers.
An operand that is a scalar goes into every lane. ``llvm_halves`` has the machine code.
"""

from typing import Any

import numpy as np

from valleys.runtime.simd.lanes import Lanes
from valleys.runtime.simd.vector import WIDTH, Vector, to_items


def _split(lanes: Lanes) -> Any:
    """By lane and half."""
    return to_items(lanes, np.float32).view(np.int16).reshape(WIDTH, 2)


def _join(numbers: Any) -> Lanes:
    return Vector(numbers.view(np.float32).reshape(WIDTH))


def _add_both(total: Lanes, halves: Any) -> Lanes:
    return _join(total.items.view(np.int32) + halves.sum(axis=1, dtype=np.int32))


def to_halves(first: Lanes, second: Lanes) -> Lanes:
    """Round two lanes of float32, which must fit, into one."""
    return _join(np.column_stack([first.items, second.items]).round().astype(np.int16))


def add_products(total: Lanes, left: Lanes, right: Lanes) -> Lanes:
    """Add the products of both halves to a total."""
    return _add_both(total, _split(left).astype(np.int32) * _split(right))


def add_halves(left: Lanes, right: Lanes) -> Lanes:
    """Add in each half, modulo 2^16."""
    return _join(_split(left) + _split(right))


def add_byte_products(halves: Lanes, left: Lanes, right: Lanes) -> Lanes:
    """To each half, add the products of its two bytes, modulo 2^16. No byte may exceed 127."""
    (one, other), (own, theirs) = np.divmod(_split(left), 256), np.divmod(_split(right), 256)
    return _join(_split(halves) + one * own + other * theirs)


def add_lesser(total: Lanes, left: Lanes, right: Lanes) -> Lanes:
    """Add the lesser of the operands, in both halves, to a total."""
    return _add_both(total, np.minimum(_split(left), _split(right)))


def widest_gaps(gaps: Lanes, left: Lanes, right: Lanes) -> Lanes:
    """In each half, raise a gap to that of the operands."""
    return _join(np.maximum(_split(gaps), np.abs(_split(left) - _split(right))))


def greater_half(lanes: Lanes) -> Lanes:
    """The greater half of each lane, as a float32."""
    return Vector(_split(lanes).max(axis=1).astype(np.float32))
