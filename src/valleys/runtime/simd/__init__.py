"""Sixteen numbers at a time: explicit vector instructions for kernels.

The compiler vectorises none of the loops that matter here, since they select, compare and keep
their sums in order. So kernels hold ``Lanes``, which LLVM maps to the vectors of any processor.

Each instruction is a plain NumPy function, its *twin*, in ``lanes`` or ``halves``. That is its
definition, the oracle of its test, and what runs under ``NUMBA_DISABLE_JIT=1``. In a compiled
kernel, the code of the ``llvm_`` modules takes its place.

>>> odd = (ramp() & 1) == 1
>>> hex(odd), int(sum_lanes(where(odd, ramp(), 0)))
('0xaaaa', 64)
"""

from valleys.runtime.simd import llvm_halves, llvm_lanes  # noqa: F401
from valleys.runtime.simd.halves import (
    add_byte_products,
    add_halves,
    add_lesser,
    add_products,
    greater_half,
    to_halves,
    widest_gaps,
)
from valleys.runtime.simd.lanes import (
    Lanes,
    bits_of,
    count_bits,
    count_ones,
    first_lanes,
    fraction,
    from_bits,
    from_pattern,
    greatest,
    lane,
    larger,
    least,
    load,
    load_some,
    lowest_bit,
    magnitude,
    multiply_add,
    prefetch,
    ramp,
    registers,
    rows_of_lanes,
    smaller,
    spread,
    square_root,
    store,
    store_packed,
    sum_lanes,
    to_pattern,
    transpose,
    where,
)
from valleys.runtime.simd.llvm_type import has_feature
from valleys.runtime.simd.vector import ALL, WIDTH

__all__ = [
    "ALL",
    "WIDTH",
    "Lanes",
    "add_byte_products",
    "add_halves",
    "add_lesser",
    "add_products",
    "bits_of",
    "count_bits",
    "count_ones",
    "first_lanes",
    "fraction",
    "from_bits",
    "from_pattern",
    "greater_half",
    "greatest",
    "has_feature",
    "lane",
    "larger",
    "least",
    "load",
    "load_some",
    "lowest_bit",
    "magnitude",
    "multiply_add",
    "prefetch",
    "ramp",
    "registers",
    "rows_of_lanes",
    "smaller",
    "spread",
    "square_root",
    "store",
    "store_packed",
    "sum_lanes",
    "to_halves",
    "to_pattern",
    "transpose",
    "where",
    "widest_gaps",
]
