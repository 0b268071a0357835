import numpy as np
import pytest
from scipy import sparse

from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.search.tiles.dense import DenseFilter
from valleys.search.tiles.sparse import SparseFilter
from valleys.search.tree.search import TreeSearch
from valleys.space.space import check_space


def cloud(rows, columns):
    return np.random.default_rng(0).normal(size=(rows, columns))


def curve(rows, columns):
    return np.sin(cloud(rows, 1) * np.linspace(1, 3, columns))


@pytest.mark.parametrize(
    ("make", "metric", "expected"),
    [
        (lambda: cloud(5000, 1), "euclidean", TreeSearch),
        (lambda: cloud(5000, 5), "euclidean", TreeSearch),
        (lambda: cloud(100, 50), "euclidean", TreeSearch),
        (lambda: np.ones((5000, 50)), "euclidean", TreeSearch),
        (lambda: np.arange(4096)[:, None] >> np.arange(12) & 1, "euclidean", TreeSearch),
        (lambda: curve(5000, 50), "euclidean", TreeSearch),
        (lambda: curve(5000, 50) * 2.0**-300, "manhattan", TreeSearch),
        (lambda: cloud(5000, 16), "euclidean", DenseFilter),
        (lambda: cloud(5000, 16) * 2.0**300, "chebyshev", DenseFilter),
        (lambda: cloud(2000, 30).repeat(12, axis=0), "euclidean", DenseFilter),
        (lambda: 10 * cloud(2000, 32).repeat(15, 0) + cloud(30_000, 32), "l2", DenseFilter),
        (lambda: 4 * cloud(200, 32).repeat(100, 0)[::-1] + cloud(20_000, 32), "l2", DenseFilter),
        (lambda: cloud(5000, 50), "cosine", DenseFilter),
        (lambda: curve(500, 784), "euclidean", DenseFilter),
        (lambda: np.eye(500), "euclidean", SparseFilter),
        (lambda: np.eye(500), "correlation", DenseFilter),
        (lambda: sparse.csr_array(cloud(50, 2)), "euclidean", SparseFilter),
    ],
)
def test_the_search_suits_the_shape_of_the_data(make, metric, expected):
    with Job() as job:
        search = choose_search(check_space(make(), metric), job)
    assert type(getattr(search, "filter", search)) is expected
