import numpy as np
import pytest
from scipy import sparse

import naive
import samples
import valleys
from valleys.runtime.job import Job
from valleys.search.direct import MatrixSearch
from valleys.space.space import check_space


def random_matrix(rng):
    """Asymmetric, with ties, zeros and missing entries."""
    rows = rng.integers(1, 60)
    matrix = rng.integers(8, size=(rows, rows)).astype(float)
    matrix[rng.random(matrix.shape) < rng.random()] = np.inf
    np.fill_diagonal(matrix, 0)
    return matrix


def stored_entries(matrix):
    rows, columns = np.nonzero(np.isfinite(matrix) & ~np.eye(len(matrix), dtype=bool))
    return sparse.coo_array((matrix[rows, columns], (rows, columns)), shape=matrix.shape)


@pytest.mark.parametrize("convert", [np.array, np.float32, stored_entries])
def test_equals_the_textbook(convert):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        matrix = random_matrix(rng)
        weights = samples.weights(rng, len(matrix))
        total = len(matrix) if weights is None else weights.sum()
        case = rng.integers(1, 6), rng.choice([np.inf, 3]), weights
        if case[0] < total:
            ordering = valleys.optics(convert(matrix), *case, metric="precomputed")
            naive.assert_same_ordering(ordering, naive.optics_of_matrix(matrix, *case))


def test_a_sparse_row_gives_its_stored_edges():
    matrix = random_matrix(np.random.default_rng(0))
    search = MatrixSearch(check_space(stored_entries(matrix), "precomputed"), Job(1))
    for site, row in enumerate(matrix):
        sites, distances = search.edges_from(site)
        np.testing.assert_array_equal(np.sort(sites), np.flatnonzero(row < np.inf))
        np.testing.assert_array_equal(distances, row[sites])


def test_a_memory_map_is_read_in_place(tmp_path):
    matrix = naive.distances(np.random.default_rng(0).normal(size=(50, 2)))
    np.save(tmp_path / "matrix.npy", matrix)
    ordering = valleys.optics(
        np.load(tmp_path / "matrix.npy", mmap_mode="r"), 4, metric="precomputed"
    )
    naive.assert_same_ordering(ordering, naive.optics_of_matrix(matrix, 4))


def test_a_row_is_at_distance_zero_from_itself():
    matrix = naive.distances(np.random.default_rng(0).normal(size=(30, 2)))
    for given in matrix + 9 * np.eye(30), sparse.csr_matrix(matrix + 9 * np.eye(30)):
        ordering = valleys.optics(given, 4, metric="precomputed")
        naive.assert_same_ordering(ordering, naive.optics_of_matrix(matrix, 4))
