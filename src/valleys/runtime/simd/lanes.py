"""The vector instructions, each defined by its NumPy twin. ``llvm_lanes`` has their machine code.

A twin returns whole numbers as ``np.int64``, so that sums and shifts with them go as in a kernel.
"""

from typing import Any, TypeAlias

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.simd.vector import WIDTH, Vector, in_common_type, to_flags, to_items

# A Vector. Many helpers of kernels take a scalar just as well, so it is not checked.
Lanes: TypeAlias = Any


def rows_of_lanes(count: int) -> Floats:
    """Allocate scratch rows of one ``Lanes`` each, aligned so that none straddles cache lines."""
    spare = np.empty(count * WIDTH + 8)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + count * WIDTH].reshape(count, WIDTH)


def registers() -> Any:
    """Room for 16 float32 lanes, held in registers if indexed by short loops."""
    return np.empty(16 * WIDTH, np.float32)


def _items_from(array: Any, index: Any, count: int = WIDTH) -> Any:
    """A view of so many items along the last axis. Machine code would not notice a bad index."""
    *outer, first = place = [int(at) for at in (index if isinstance(index, tuple) else [index])]
    if min(place) < 0 or first + count > array.shape[-1]:
        raise IndexError(f"{count} items from {index} do not lie within the shape {array.shape}.")
    return array[(*outer, slice(first, first + count))]


def load(array: Any, index: Any) -> Lanes:
    """The items from that index on, along the contiguous last axis."""
    return Vector(np.array(_items_from(array, index)))


def load_some(array: Any, index: Any, mask: Any) -> Lanes:
    """``load``, but the lanes outside the mask are 0 and are not read."""
    items, lanes = np.zeros(WIDTH, array.dtype), np.flatnonzero(to_flags(mask))
    items[lanes] = _items_from(array, index, lanes.max(initial=0) + 1)[lanes]
    return Vector(items)


def store(array: Any, index: Any, lanes: Lanes) -> None:
    """The reverse of ``load``."""
    _items_from(array, index)[:] = to_items(lanes, array.dtype)


def store_packed(array: Any, index: Any, lanes: Lanes, mask: Any) -> None:
    """Store the masked lanes, in order, and then anything up to the full width."""
    store(array, index, Vector(lanes.items[np.argsort(~to_flags(mask), kind="stable")]))


def prefetch(array: Any, index: Any) -> None:
    """Start fetching an item that will be read soon. It need not exist."""


def transpose(square: Any) -> None:
    """Flip an array of ``WIDTH`` rows of lanes in place."""
    square[:] = square.T.copy()


def spread(value: Any) -> Lanes:
    """The value in every lane."""
    return Vector(np.full(WIDTH, value))


def ramp() -> Lanes:
    """Each lane's own number."""
    return Vector(np.arange(WIDTH, dtype=np.int32))


def lane(lanes: Lanes, number: Any) -> Any:
    """The value in one lane."""
    return lanes.items[number]


def where(mask: Any, chosen: Any, other: Any) -> Any:
    """A choice without a branch: by a mask between lanes, or by a truth between two scalars."""
    chosen, other = in_common_type(chosen, other)
    if chosen.ndim:
        return Vector(np.where(to_flags(mask), chosen, other))
    return chosen if mask else other


def smaller(left: Any, right: Any) -> Any:
    """Of lanes or scalars. It is faster than ``min``, and gives ``right`` if either is NaN."""
    return where(left < right, left, right)


def larger(left: Any, right: Any) -> Any:
    """The counterpart of ``smaller``."""
    return where(left > right, left, right)


def least(lanes: Lanes) -> Any:
    """Of all the lanes, none of which may be NaN."""
    return lanes.items.min()


def greatest(lanes: Lanes) -> Any:
    """The counterpart of ``least``."""
    return lanes.items.max()


def sum_lanes(lanes: Lanes) -> Any:
    """The sum of whole numbers."""
    return lanes.items.sum(dtype=lanes.items.dtype)


def magnitude(value: Any) -> Any:
    """The absolute value of floats, lanes or scalar."""
    return Vector(np.abs(value.items)) if isinstance(value, Vector) else np.abs(value)


def square_root(value: Any) -> Any:
    """Of floats, lanes or scalar."""
    return Vector(np.sqrt(value.items)) if isinstance(value, Vector) else np.sqrt(value)


def multiply_add(left: Any, right: Any, total: Lanes) -> Lanes:
    """Rounded once or twice, as the processor likes, so never for a distance."""
    left, right, total = in_common_type(left, right, total)
    return Vector(left * right + total)


def fraction(lanes: Lanes) -> Lanes:
    """How far floats lie above a whole number."""
    return Vector(lanes.items - np.floor(lanes.items))


def count_ones(lanes: Lanes) -> Lanes:
    """How many bits are set in each whole number, as a float64."""
    return Vector(np.bitwise_count(lanes.items.view(f"u{lanes.items.itemsize}")).astype(float))


def to_pattern(lanes: Lanes) -> Lanes:
    """The bits of each float32, read as a whole number and rounded to a float32."""
    return Vector(lanes.items.view(np.int32).astype(np.float32))


def from_pattern(lanes: Lanes) -> Lanes:
    """The reverse of ``to_pattern``."""
    return Vector(lanes.items.astype(np.int32).view(np.float32))


def bits_of(value: Any) -> Any:
    """The bits of a float64, as an integer."""
    return np.float64(value).view(np.int64)


def from_bits(bits: Any) -> Any:
    """The reverse of ``bits_of``."""
    return np.int64(bits).view(np.float64)


def first_lanes(count: Any) -> Any:
    """The mask of so many lanes, or of all if there are fewer. The count is not negative."""
    return np.int64((1 << min(int(count), WIDTH)) - 1)


def count_bits(mask: Any) -> Any:
    """How many lanes a mask holds."""
    return np.int64(np.bitwise_count(np.int64(mask).view(np.uint64)))


def lowest_bit(mask: Any) -> Any:
    """The first lane that a mask holds, or 64 if it has none."""
    return np.int64((int(mask) & -int(mask)).bit_length() - 1 if mask else 64)
