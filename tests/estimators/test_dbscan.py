import tracemalloc

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import naive
import samples
import valleys
from valleys.search.tiles.search import TileSearch
from wellformed import assert_well_formed


def assert_as_scikit_learn(model, matrix, weights=None):
    """Its DBSCAN is an exact oracle when it is given the distances."""
    expected = sklearn.cluster.DBSCAN(
        model.eps, min_samples=model.min_samples, metric="precomputed"
    )
    expected.fit(matrix, sample_weight=weights)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("shape", samples.SHAPES)
def test_labels_equal_scikit_learns_with_borders_and_numbering(shape):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        points = samples.points(shape, rng, rng.integers(1, 250), rng.integers(1, 4))
        weights = None if seed % 2 else rng.integers(9, size=len(points)) / 4 + (seed % 4 == 0)
        matrix = naive.distances(points)
        eps = np.quantile(matrix, rng.choice([0.01, 0.03, 0.1, 1]), method="lower") or 0.5
        model = valleys.DBSCAN(eps, min_samples=int(rng.choice([1, 2, 4, 8, 20, 50])))
        assert_as_scikit_learn(model.fit(points, sample_weight=weights), matrix, weights)
        assert_array_equal(model.components_, points[model.core_sample_indices_])
        assert_array_equal(model.predict(points), model.labels_)


@pytest.mark.parametrize("seed", range(10))
def test_distances_that_are_not_symmetric_are_followed_from_their_rows(seed):
    matrix = np.random.default_rng(seed).random((80, 80)) * (1 - np.eye(80))
    graph = sparse.csr_array(np.where(matrix < 0.1, matrix, 0))
    model = valleys.DBSCAN(0.025, min_samples=3, metric="precomputed")
    assert_as_scikit_learn(model.fit(matrix), matrix)
    assert_as_scikit_learn(model.fit(graph), matrix)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "cosine", "canberra"])
@pytest.mark.parametrize(("columns", "min_samples"), [(2, 5), (3, 30), (200, 5)])
def test_every_search_gives_the_labels_of_the_matrix(metric, columns, min_samples):
    points = samples.points("blobs", np.random.default_rng(0), 1100, columns)
    matrix = cdist(points, points, metric)
    eps = np.median(naive.core_distances(matrix, min_samples)) * 1.001
    model = valleys.DBSCAN(eps, min_samples=min_samples, metric=metric)
    assert_as_scikit_learn(model.fit(points), matrix)


def test_lists_that_do_not_fit_at_once_give_the_same_labels(monkeypatch):
    points = np.random.default_rng(0).normal(size=(600, 300))
    monkeypatch.setattr(TileSearch, "edge_budget", lambda *_: 600)
    model = valleys.DBSCAN(22.3, min_samples=12).fit(points)
    assert 0 < len(model.core_sample_indices_) < len(points)
    assert_as_scikit_learn(model, cdist(points, points))


@pytest.mark.parametrize("eps", [0.004, 0.007, 0.02])
def test_threads_that_join_at_once_lose_no_edge(eps):
    points = np.random.default_rng(0).random((30_000, 2))
    expected = sklearn.cluster.DBSCAN(eps, min_samples=4).fit_predict(points)
    for n_jobs in 1, 2, 8:
        model = valleys.DBSCAN(eps, min_samples=4, n_jobs=n_jobs)
        assert_array_equal(model.fit_predict(points), expected)


@pytest.mark.parametrize(
    ("name", "min_samples", "eps"),
    [("nested2d", 10, 0.15), ("nested2d", 10, 0.6), ("ties2d", 5, 1.5)],
)
def test_labels_equal_those_of_r(name, min_samples, eps):
    expected = samples.reference_table(f"r-dbscan/{name}.dbscan_m{min_samples}_e{eps}.labels.csv")
    _, labels = valleys.dbscan(samples.reference_input(name), eps, min_samples=min_samples)
    assert_array_equal(labels, expected["label"])


def test_weights_equal_scikit_learns_at_the_edge_of_enough():
    points = [[0], [1]]
    for weights, cores in ([5.9, 0.1], [0, 1]), ([6, 0], [0, 1]), ([5, 0], []), ([2, 2], []):
        assert (
            valleys.dbscan(points, 1.5, min_samples=6, sample_weight=weights)[0].tolist() == cores
        )


def test_memory_is_linear_when_eps_covers_everything():
    points = np.random.default_rng(0).random((30_000, 2))
    valleys.DBSCAN(2).fit(points[:2000])
    tracemalloc.start()
    labels = valleys.DBSCAN(2).fit_predict(points)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert not labels.any()
    assert peak < 1000 * len(points)  # All pairs would take 120,000 bytes a point.


def test_predict_takes_the_nearest_core_point_within_eps():
    model = valleys.DBSCAN(2, min_samples=4).fit(np.c_[[0, 0.5, 1, 2, 3.9, 10, 10.5, 11, 12]])
    assert_array_equal(model.predict(np.c_[[4, 4.5, 8, 7.9]]), [0, -1, 1, -1])


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("min_samples", [2, 20])
def test_an_infinite_eps_joins_all_that_have_a_distance(min_samples):
    points = np.random.default_rng(0).normal(size=(60, 2))
    assert not valleys.DBSCAN(np.inf, min_samples=min_samples).fit_predict(points).any()
    halves = np.arange(60) // 30
    matrix = np.where(halves[:, None] == halves, naive.distances(points), np.inf)
    model = valleys.DBSCAN(np.inf, min_samples=min_samples, metric="precomputed")
    assert_array_equal(model.fit_predict(matrix), halves)


def test_predict_without_any_core_point_is_noise():
    model = valleys.DBSCAN(min_samples=9).fit([[0], [1]])
    assert_array_equal(model.predict([[0], [5]]), [-1, -1])


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_the_clusters_of_a_fit_have_its_labels(shape):
    for seed in range(8):
        points, min_samples, eps, weights = samples.random_case(shape, seed)
        model = valleys.DBSCAN(eps or 1, min_samples=min_samples).fit(points, None, weights)

        clusters = model.clusters_

        assert_well_formed(clusters)
        assert_array_equal(clusters.labels, model.labels_)
        assert_array_equal(clusters.predict(points + 0.1), model.predict(points + 0.1))


@pytest.mark.parametrize(
    ("metric", "min_samples"), [("euclidean", 5), ("precomputed", 5), ("euclidean", 999)]
)
def test_a_fit_can_be_drawn_explored_and_saved(tmp_path, metric, min_samples):
    points = np.random.default_rng(0).normal(size=(200, 2))
    X = naive.distances(points) if metric == "precomputed" else points
    model = valleys.DBSCAN(0.3, min_samples=min_samples, metric=metric).fit(X)

    valleys.save(model, tmp_path / "run.npz")

    assert_array_equal(valleys.load(tmp_path / "run.npz").labels, model.labels_)
    assert valleys.plot.reachability(model).has_data()
    assert metric == "precomputed" or valleys.plot.points(model).has_data()
    assert valleys.explore(model).html == valleys.explore(model.clusters_).html


def test_the_clusters_are_those_of_the_last_fit():
    model = valleys.DBSCAN(1, min_samples=2)
    assert not hasattr(model, "clusters_")
    assert model.fit([[0], [1], [5], [6]]).set_params(eps=9).clusters_.parameters == {"eps": 1}
    assert model.fit([[0], [1], [5]]).clusters_.labels.tolist() == [0, 0, 0]
