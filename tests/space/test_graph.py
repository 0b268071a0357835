import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import valleys
from valleys.space.graph import as_graph, with_zero_diagonal


def shuffled_graph(seed, repeats):
    """Unsorted rows, with stored zeros and stored diagonals."""
    rng = np.random.default_rng(seed)
    rows = [rng.choice(30, rng.integers(8, 20), replace=repeats) for _ in range(30)]
    columns = np.concatenate(rows)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((rng.integers(6, size=len(columns)) / 4, columns, starts), (30, 30))


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_each_cell_is_stored_once_and_the_diagonal_is_zero(seed, repeats):
    given = shuffled_graph(seed, repeats)
    expected = np.full((30, 30), np.inf)
    expected[given.tocoo().coords] = given.toarray()[given.tocoo().coords]
    np.fill_diagonal(expected, 0)
    graph = with_zero_diagonal(as_graph(given)).tocoo()
    assert graph.nnz == np.isfinite(expected).sum()
    assert_array_equal(graph.data, expected[graph.coords])


@pytest.mark.parametrize("repeats", [False, True])
def test_the_order_within_rows_does_not_matter_and_is_left_alone(repeats):
    given = shuffled_graph(0, repeats)
    tidy = given.copy()
    tidy.sum_duplicates()
    for method in (
        lambda graph: valleys.outliers.lof(graph, 3, metric="precomputed"),
        lambda graph: valleys.optics(graph, 3, metric="precomputed").predecessor,
        lambda graph: valleys.dbscan(graph, 0.2, min_samples=3, metric="precomputed")[1],
    ):
        assert_array_equal(method(given), method(tidy))
    assert_array_equal(given.indices, shuffled_graph(0, repeats).indices)
    assert_array_equal(given.data, shuffled_graph(0, repeats).data)


def test_a_column_past_the_end_is_refused():
    graph = sparse.csr_array(([1.0, 1.0], [1, 7], [0, 1, 2]), (2, 2))
    with pytest.raises(ValueError, match="indices must be < 2"):
        valleys.optics(graph, 2, metric="precomputed")
