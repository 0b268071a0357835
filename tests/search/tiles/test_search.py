import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import naive
import samples
import valleys
from valleys.ordering.optics import order_sites
from valleys.runtime.job import Job
from valleys.search.tiles import cells, edges
from valleys.search.tiles.search import TileSearch
from valleys.search.tree.search import TreeSearch
from valleys.space.space import check_space

STORES = [np.asarray, sparse.csr_array]
WEIGHTS = np.arange(21) % 4 / 3


def order_by(kind, points, min_samples, max_eps=np.inf, weights=None, metric=(), n_jobs=2):
    space = check_space(points, *metric, sample_weight=weights)
    with Job(n_jobs) as job:
        return order_sites(kind(space, job), min_samples, max_eps)


def assert_textbook(store, points, *rest):
    naive.assert_same_ordering(
        order_by(TileSearch, store(points), *rest), naive.optics(points, *rest)
    )


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("shape", samples.SHAPES)
@pytest.mark.parametrize("store", STORES)
def test_equals_the_textbook(shape, store):
    for seed in range(20):
        rng = np.random.default_rng([seed, list(samples.SHAPES).index(shape)])
        rows, columns = int(rng.integers(1, 250)), rng.choice([1, 2, 5, 16, 21])
        points, weights = samples.points(shape, rng, rows, columns), samples.weights(rng, rows)
        if weights is not None:
            weights[0] += 1
        total = rows if weights is None else int(weights.sum() - 1e-9) or 1
        min_samples = min(total, rng.choice([1, 2, 3, 5, 10, 50, rows]))
        distance = naive.distances(points[rng.integers(rows, size=2)])[0, 1]
        assert_textbook(
            store, points, min_samples, rng.choice([np.inf, distance, distance / 5]), weights
        )


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(
    "distort",
    [
        lambda points: points + 1e12,
        lambda points: points * 2.0**300,
        lambda points: points * 2.0**-300,
        lambda points: points * np.where(np.arange(len(points)) % 50, 1e-30, 1e100)[:, None],
        lambda points: points * np.where(np.arange(len(points)) % 50, 1e-170, 1)[:, None],
        lambda points: points + 1e9 * (np.arange(len(points)) % 3)[:, None],
        lambda points: points * 10.0 ** np.arange(-10, 10),
    ],
    ids=["offset", "huge", "tiny", "outliers", "underflow", "far clusters", "mixed units"],
)
def test_no_scale_or_offset_costs_a_bit(store, distort):
    for shape in "gaussian", "lattice":
        assert_textbook(store, distort(samples.points(shape, np.random.default_rng(0), 200, 20)), 5)


@pytest.mark.parametrize(
    ("metric", "stores"),
    [
        (("sqeuclidean",), STORES),
        (("cosine",), STORES),
        (("cosine", {"w": WEIGHTS}), STORES),
        (("manhattan",), STORES),
        (("chebyshev",), STORES),
        (("minkowski", {"p": 3}), STORES),
        (("minkowski", {"p": 0.5, "w": WEIGHTS}), STORES),
        (("correlation",), STORES[:1]),
        (("seuclidean",), STORES[:1]),
        (("mahalanobis",), STORES[:1]),
    ],
)
def test_every_metric_gives_the_trees_bits(metric, stores):
    for shape in "blobs", "lattice", "duplicates":
        rng = np.random.default_rng(1)
        points = samples.points(shape, rng, 250, 21) * (rng.random((250, 21)) < 0.6)
        points[::40], points[7] = 0, 2.5  # Rows without a direction.
        expected = order_by(TreeSearch, points, 4, metric=metric)
        for store in stores:
            actual = order_by(TileSearch, store(points), 4, metric=metric)
            naive.assert_same_ordering(actual, expected)


@pytest.mark.parametrize("span", [1, 3])
@pytest.mark.parametrize("min_samples", [4, 150])
def test_skipping_tiles_between_clusters_loses_no_edge(span, min_samples, monkeypatch):
    monkeypatch.setattr(edges, "_FEW", 0)
    monkeypatch.setattr(cells, "_span_for", lambda _: span)
    for seed, shape in enumerate(["gaussian", "lattice"] * 2):
        rng = np.random.default_rng(seed)
        centres = rng.integers(4, size=(7, 12)) * 100.0
        points = samples.points(shape, rng, 1500, 12) + centres[rng.integers(7, size=1500)]
        points[::30] = rng.integers(300, size=(50, 12))
        expected = order_by(TreeSearch, points, min_samples)
        actual = order_by(TileSearch, points, min_samples, n_jobs=1 + seed)
        naive.assert_same_ordering(actual, expected)


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(("count", "radius"), [(1, np.inf), (7, np.inf), (7, 4.0), (10**6, 5.0)])
def test_lists_of_outside_rows_and_of_some_sites(store, count, radius):
    for seed, shape in enumerate(samples.SHAPES):
        rng = np.random.default_rng(seed)
        points, outside = np.split(samples.points(shape, rng, 260, 18), [200])
        outside[0], outside[1] = 1e80, points[0]
        space = check_space(store(points), sample_weight=samples.weights(rng, 200))
        with Job() as job:
            search = TileSearch(space, job)
            rows, some = search.sites.rows, range(search.sites.size // 2, search.sites.size)
            for queries, table in (space.outside(outside), outside), (some, points[rows]):
                lists, matrix = (
                    search.neighbours(count, radius, queries),
                    naive.distances(table, points),
                )
                radii = naive.core_distances(matrix, count, radius, space.weights)[lists.owners]
                found = np.full((len(queries), len(rows)), np.inf)
                found[np.arange(len(queries)).repeat(lists.lengths), lists.sites] = lists.distances
                expected = matrix[lists.owners][:, rows]
                assert_array_equal(lists.radii, radii)
                assert_array_equal(
                    found, np.where(expected <= radii.clip(max=radius)[:, None], expected, np.inf)
                )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_float32_rows_are_measured_in_float64_without_a_copy(metric):
    points = np.random.default_rng(0).standard_normal((1500, 2000), np.float32)
    expected = valleys.optics(points.astype(float), metric=metric)
    naive.assert_same_ordering(valleys.optics(points, metric=metric), expected)
    # Blocks of rows are packed besides, and here one block is most of them.
    assert peak_bytes(lambda: valleys.optics(points, metric=metric, n_jobs=1)) < 2 * points.nbytes


def test_sparse_rows_are_never_made_dense():
    narrow = sparse.random_array((400, 60), density=0.1, format="csr", rng=0)
    wide = sparse.csr_array((narrow.data, narrow.indices * 5000, narrow.indptr), (400, 300_000))
    expected = valleys.optics(narrow.toarray(), metric="cosine")
    naive.assert_same_ordering(valleys.optics(wide, metric="cosine"), expected)
    assert peak_bytes(lambda: valleys.optics(wide, metric="cosine")) < 400 * 300_000 // 2


def test_any_sparse_format_with_stored_zeros_and_repeats_is_left_as_it_was():
    rows, columns = np.random.default_rng(0).integers(30, size=(2, 200))
    matrix = sparse.coo_matrix((np.arange(200) % 3, (rows, columns)))
    for stored in matrix, matrix.tocsr(), matrix.tocsc(), matrix.astype(np.float32):
        before = stored.data.copy()
        naive.assert_same_ordering(valleys.optics(stored), naive.optics(matrix.toarray(), 5))
        assert_array_equal(stored.data, before)


@pytest.mark.parametrize("store", STORES)
def test_rows_that_all_tie_are_walked_directly(store, monkeypatch):
    monkeypatch.setattr(TileSearch, "edge_budget", lambda search, _: 20 * search.sites.size)
    assert_textbook(store, np.eye(150), 5)
    assert_textbook(store, np.eye(150) + 1, 5)
