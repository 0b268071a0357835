"""Every vector instruction against its NumPy twin. ``make check-processors`` runs this on others.

Each check is a function of instructions, run once as a kernel and once as Python. They are few and
long because compiling is slow on an emulated processor.
"""

import inspect

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from valleys.runtime import simd
from valleys.runtime.disjoint import unite
from valleys.runtime.kernel import OPTIONS
from valleys.runtime.simd import WIDTH

FLOATS, INTEGERS = [np.float32, np.float64], [np.int32, np.int64]


def all_masks_that_matter():
    """Processors split lanes by halves, so each pattern of one half meets several of the other."""
    patterns = np.arange(256)
    others = [0, 255, patterns, np.random.default_rng(0).permutation(256)]
    return np.unique([(patterns << 8 | other, other << 8 | patterns) for other in others])


def numbers(dtype, seed, rows=40):
    """Rows of lanes with ties, both signs and the type's extremes."""
    rng = np.random.default_rng(seed)
    if dtype in FLOATS:
        limits = np.finfo(dtype)
        odd = [0.0, -0.0, np.inf, -np.inf, np.nan, limits.max, limits.smallest_subnormal]
        plain = rng.normal(size=(rows, WIDTH)) * 10.0 ** rng.integers(-3, 4, (rows, WIDTH))
    else:
        limits = np.iinfo(dtype)
        odd = [0, limits.min, limits.max]
        plain = rng.integers(limits.min, limits.max, (rows, WIDTH), dtype)
    few = rng.choice(np.array([*odd, 1, 2, 3], dtype), plain.shape)
    return np.where(rng.random(plain.shape) < 0.4, few, plain.astype(dtype))


def assert_like_twins(function, *arrays):
    """Both runs must leave the same bits in all arrays, but for those of a NaN."""
    twins, compiled = [array.copy() for array in arrays], [array.copy() for array in arrays]
    with np.errstate(all="ignore"):
        function(*twins)
    numba.njit(function, **OPTIONS)(*compiled)
    for actual, expected in zip(compiled, twins, strict=True):
        assert_array_equal(actual, expected)
        assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[expected == 0]))
    assert any(twin.tobytes() != array.tobytes() for twin, array in zip(twins, arrays, strict=True))


def under_masks(values, masks, out):
    for case in range(len(masks)):
        mask, lanes = masks[case], simd.load(values, 1)
        kept = simd.first_lanes(simd.count_bits(mask))
        simd.store(out, (case, 0), simd.where(mask, lanes, 0))
        simd.store(out, (case, 16), simd.load_some(values, 2, mask))
        simd.store_packed(out, (case, 32), lanes, mask)
        simd.store(out, (case, 32), simd.where(kept, simd.load(out, (case, 32)), 0))
        out[case, 48] = simd.lowest_bit(mask)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_masks(dtype):
    masks = all_masks_that_matter()
    out = np.zeros((len(masks), 49), dtype)

    assert_like_twins(under_masks, np.arange(1, 19, dtype=dtype), masks, out)


def comparing(first, second, out, masks):
    for row in range(len(first)):
        left, right, one = simd.load(first, (row, 0)), simd.load(second, (row, 0)), second[row, 3]
        simd.store(out, (row, 0), left + right)
        simd.store(out, (row, 16), one - left)
        simd.store(out, (row, 32), left * one)
        simd.store(out, (row, 48), simd.smaller(left, right))
        simd.store(out, (row, 64), simd.larger(one, left))
        simd.store(out, (row, 80), simd.spread(one))
        ordered = simd.where((left < 0) | (left > 0), left, 1)  # Neither NaN nor a signed zero.
        out[row, 96], out[row, 97] = simd.least(ordered), simd.greatest(ordered)
        out[row, 98] = simd.lane(left, row % 16)
        masks[row, 0], masks[row, 1], masks[row, 2] = left < right, left <= right, left > right
        masks[row, 3], masks[row, 4], masks[row, 5] = one >= left, left == right, left != right


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, np.uint8])
def test_operators_and_extremes(dtype):
    out, masks = np.zeros((40, 99), dtype), np.zeros((40, 6), np.int64)

    assert_like_twins(comparing, numbers(dtype, 1), numbers(dtype, 2), out, masks)


def on_floats(first, second, narrow, square, out):
    for row in range(len(first)):
        left, right = simd.load(first, (row, 0)), simd.load(second, (row, 0))
        small = simd.fraction(simd.load(narrow, (row, 0)))
        simd.store(out, (row, 0), left / right)
        simd.store(out, (row, 16), simd.square_root(simd.magnitude(left)))
        simd.store(out, (row, 32), simd.fraction(left))
        simd.store(out, (row, 48), left * right + left)  # This must not be fused.
        simd.store(out, (row, 64), simd.multiply_add(simd.spread(first[0, 0]), 4.0, right))
        simd.store(out, (row, 80), left - small)
        simd.store(out, (row, 96), simd.magnitude(left) ** 1.5)
        simd.store(narrow, (row, 0), right)
        out[row, 112] = simd.square_root(simd.magnitude(first[row, 0]))
    simd.transpose(square)


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats(dtype):
    first, square = numbers(dtype, 3), np.arange(256, dtype=dtype).reshape(16, 16)
    first[0, 0] = 0.3
    arrays = first, numbers(dtype, 4), numbers(np.float32, 5), square, np.zeros((40, 113), dtype)

    assert_like_twins(on_floats, *arrays)


def on_integers(first, second, out, counts):
    for row in range(len(first)):
        left, right = simd.load(first, (row, 0)), simd.load(second, (row, 0))
        simd.store(out, (row, 0), left & right)
        simd.store(out, (row, 16), left ^ right)
        simd.store(counts, (row, 0), simd.count_ones(left))
        out[row, 32] = simd.sum_lanes(left)


@pytest.mark.parametrize("dtype", [*INTEGERS, np.uint64])
def test_integers(dtype):
    out, counts = np.zeros((40, 33), dtype), np.zeros((40, WIDTH))

    assert_like_twins(on_integers, numbers(dtype, 6), numbers(dtype, 7), out, counts)


def on_scalars(floats, integers, parents, out):
    for row in range(len(floats)):
        simd.prefetch(floats, (row + 1000, 0))
        floats[row, 2] = simd.smaller(floats[row, 0], floats[row, 1])
        floats[row, 3] = simd.where(row % 2 == 0, floats[row, 0], row)
        simd.store(integers, (row, 0), simd.ramp() + simd.larger(integers[row, 0], row))
        out[row, 0], out[row, 1] = simd.bits_of(floats[row, 4]), simd.first_lanes(row)
        floats[row, 5] = simd.from_bits(out[row, 0])
        out[row, 2] = simd.lowest_bit(1 << (row + 24))
        out[row, 3] = simd.count_bits(out[row, 0])
        out[row, 4] = unite(parents, row, row * 7 % 40)


def test_scalars():
    parents, out = np.arange(40, dtype=np.int32), np.zeros((40, 5), np.int64)

    assert_like_twins(on_scalars, numbers(np.float64, 8), numbers(np.int32, 9), parents, out)


def on_halves(values, sevens, out):
    held = simd.registers()
    for row in range(len(values)):
        left = simd.to_halves(simd.load(values, (row, 0)), simd.load(values, (row, 16)))
        right = simd.to_halves(simd.load(values, (row, 32)), simd.load(values, (row, 48)))
        simd.store(held, 240, right)
        simd.store(out, (row, 0), simd.add_products(left, left, right))
        simd.store(out, (row, 16), simd.add_products(left, right, held[245]))
        simd.store(out, (row, 32), simd.add_lesser(right, left, right))
        simd.store(out, (row, 48), simd.widest_gaps(left, left, right))
        simd.store(out, (row, 64), simd.greater_half(left))
        simd.store(out, (row, 80), simd.to_pattern(simd.load(values, (row, 0))))
        simd.store(out, (row, 96), simd.from_pattern(simd.load(values, (row, 0)) * 999))
        simd.store(out, (row, 112), simd.add_halves(left, held[245]))
        low, high = simd.load(sevens, (row, 0)), simd.load(sevens, (row, 16))
        simd.store(out, (row, 128), simd.add_byte_products(left, low, high))
        simd.store(out, (row, 144), simd.add_byte_products(right, low, sevens[row, 20]))


def test_halves_and_patterns():
    # Many lie halfway between whole numbers. Results travel as floats, so compare their bits.
    values = np.random.default_rng(10).integers(-65534, 65535, (200, 64)).astype(np.float32) / 2
    sevens = np.random.default_rng(11).integers(-20, 148, (200, 128)).clip(0, 127)
    sevens = sevens.astype(np.uint8).view(np.float32)
    expected, actual = np.zeros((2, 200, 160), np.float32)

    on_halves(values, sevens, expected)
    numba.njit(on_halves, **OPTIONS)(values, sevens, actual)

    assert_array_equal(actual.view(np.int32), expected.view(np.int32))


def test_no_instruction_is_left_out():
    checks = under_masks, comparing, on_floats, on_integers, on_scalars, on_halves
    used = {name for check in checks for name in check.__code__.co_names}
    functions = {name for name in simd.__all__ if inspect.isfunction(getattr(simd, name))}

    assert functions - used == {"rows_of_lanes"}


def test_twins_give_known_values():
    lanes = simd.ramp() + 1
    halves = simd.to_halves(simd.spread(np.float32(2.5)), simd.spread(np.float32(-3.5)))
    products = simd.add_products(simd.spread(np.float32(0)), halves, halves)

    simd.store_packed(packed := np.zeros(WIDTH, np.int32), 0, lanes, 0xAAAA)
    assert packed[:8].tolist() == [2, 4, 6, 8, 10, 12, 14, 16]
    assert (lanes > 14, simd.first_lanes(3), simd.lowest_bit(0b1100)) == (0xC000, 0b111, 2)
    assert simd.lane(simd.to_pattern(products), 9) == 2 * 2 + 4 * 4


@pytest.mark.parametrize("index", [-16, 5, (0, 5)])
def test_twins_refuse_what_machine_code_would_misread(index):
    with pytest.raises(IndexError):
        simd.load(np.zeros((1, 20) if isinstance(index, tuple) else 20), index)
