import numba
import numpy as np
import pytest

from valleys.runtime.kernel import OPTIONS

LAST = -1


def from_the_end(table, row, back):
    table[row, -1] += 100
    return table[-1][-1], table[row, -1], table[-back, row], table[LAST, row], table[row][-back]


def test_an_index_with_a_minus_sign_counts_from_the_end():
    table = np.arange(12).reshape(3, 4)

    compiled = numba.njit(from_the_end, **OPTIONS)(table.copy(), 1, 3)

    assert compiled == from_the_end(table, 1, 3) == (11, 107, 1, 9, 5)


def test_bounds_checks_catch_any_other_negative_index():
    checked = numba.njit(lambda values, index: values[index], boundscheck=True, **OPTIONS)

    with pytest.raises(IndexError):
        checked(np.ones(3), -1)
