import runpy
from inspect import getmembers, getmodule, getsource, isclass, isfunction
from itertools import product

import numba
import numpy as np
import pytest
from numba.core.lowering import Lower

from valleys.runtime import compiler, lowering
from valleys.runtime.kernel import OPTIONS, inline

LAST = -1


def from_the_end(table, row, back):
    table[row, -1] += 100
    return table[-1][-1], table[row, -1], table[-back, row], table[LAST, row], table[0, -2]


def test_an_index_with_a_minus_sign_counts_from_the_end():
    table = np.arange(12).reshape(3, 4)

    compiled = numba.njit(from_the_end, **OPTIONS)(table.copy(), 1, 3)

    assert compiled == from_the_end(table, 1, 3) == (11, 107, 1, 9, 2)


def test_bounds_checks_catch_any_other_negative_index():
    checked = numba.njit(lambda values, index: values[index], boundscheck=True, **OPTIONS)

    with pytest.raises(IndexError):
        checked(np.ones(3), -1)


@inline
def item(values, index):
    return values[index]


def test_an_error_in_a_helper_reaches_python():
    checked = numba.njit(lambda values, index: item(values, index), boundscheck=True, **OPTIONS)

    assert checked(np.arange(3), 2) == 2
    with pytest.raises(IndexError):
        checked(np.arange(3), 3)


def in_range(start, stop, stride):
    total, last = 0, -99
    for number in range(start, stop, stride):
        total, last = 3 * total + number, number
    for number in range(stop):
        total += number
    return total, last


def test_ranges_count_as_in_python():
    compiled = numba.njit(in_range, **OPTIONS)

    for arguments in product((-3, 0, 7), (-4, 0, 7, 8), (-3, -1, 1, 4)):
        assert compiled(*arguments) == in_range(*arguments)


def extremes(one, other):
    return min(one, other), max(one, other), min(one, 2, other), max(0.5, one, other)


def test_min_and_max_are_pythons():
    compiled = numba.njit(extremes, **OPTIONS)

    for pair in product((-1.5, 3, np.nan), repeat=2):
        np.testing.assert_equal(compiled(*pair), extremes(*pair))


def total_of(table):
    total = 0.0
    for row in range(len(table)):
        for column in range(table.shape[1]):
            total = 2 * total + table[row, column]
    return total


def test_arrays_of_any_layout_are_read_alike():
    table, compiled = np.arange(30.0).reshape(5, 6), numba.njit(total_of, **OPTIONS)

    for view in table, table.T, table[::-2, 1::2]:
        assert compiled(view) == total_of(view)


def test_a_method_that_numba_has_lost_stops_the_import(monkeypatch):
    monkeypatch.delattr(Lower, "_find_singly_assigned_variable")

    with pytest.raises(ImportError, match=r"no Lower\._find_singly.*VALLEYS_STOCK_NUMBA=1"):
        runpy.run_path(lowering.__file__)


@pytest.mark.parametrize("module", [compiler, lowering])
def test_each_override_of_numba_is_checked(module):
    classes = [each for _, each in getmembers(module, isclass) if getmodule(each) is module]
    unchecked = [
        name
        for each in classes
        for name, method in vars(each).items()
        if isfunction(method) and hasattr(each.__base__, name)
        if "@overrides" not in getsource(method)
    ]

    assert classes
    assert not unchecked
