import dask.array as da
import numpy as np
import pytest
from distributed import Client
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from valleys.auto import distinct
from valleys.runtime.job import Job
from valleys.space.space import check_space


def find(X, metric="euclidean", weights=None):
    return distinct.find_distinct(check_space(X, metric, None, weights), Job(1))


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
@pytest.mark.parametrize("seed", range(20))
def test_rows_are_sorted_as_numpy_sorts_them(convert, seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(distinct, "_CELLS", random.integers(1, 400))
    shape = random.integers(1, 200), random.integers(1, 9)
    X = random.integers(-2, 3, shape) * (random.random(shape) < random.random()) * 0.5
    weights = random.integers(1, 9, len(X)) / 4
    found = find(convert(X), weights=weights)
    _, rows, of_rows = np.unique(X, axis=0, return_index=True, return_inverse=True)
    assert_array_equal(found.rows, rows)
    assert_array_equal(found.of_rows, of_rows)
    assert_array_equal(found.weights, np.bincount(of_rows, weights))


def test_a_matrix_is_sorted_alike_after_a_shuffle():
    random = np.random.default_rng(0)
    X, order = random.integers(9, size=(150, 2)), random.permutation(150)
    first, second = (find(cdist(each, each), "precomputed") for each in (X, X[order]))
    assert len(first.rows) == len(np.unique(X, axis=0))
    assert_array_equal(first.of_rows[order], second.of_rows)


def test_a_sparse_graph_is_sorted_alike_after_a_shuffle():
    random = np.random.default_rng(0)
    X, order = random.random((150, 2)), random.permutation(150)
    first, second = (
        find(kneighbors_graph(each, 5, mode="distance"), "precomputed") for each in (X, X[order])
    )
    assert_array_equal(first.of_rows[order], second.of_rows)


def test_dask_is_sorted_as_memory_is():
    X = np.random.default_rng(0).integers(3, size=(200, 5)).astype(float)
    with Client(processes=False, n_workers=1, dashboard_address=None):
        found = find(da.from_array(X, (70, -1)))
    assert_array_equal(found.of_rows, find(X).of_rows)
