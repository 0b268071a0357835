import numpy as np
import pytest
from hdbscan import validity_index
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial.distance import cdist

import samples
from valleys import validity
from valleys.explain.validity import trees
from valleys.search.tiles.search import TileSearch
from valleys.search.tree.search import TreeSearch


def naive_validity(distances, labels, dimension):
    """Definitions 1 to 8 of the paper, with Kruskal's tree. Lower rows win ties."""
    cores, inner, sparseness = np.zeros(len(labels)), {}, {}
    for row, label in enumerate(labels):
        own = distances[row, labels == label]
        if own.any():
            mean = (own[own > 0] ** -float(dimension)).sum() / (len(own) - 1)
            fraction, exponent = np.frexp(mean ** (-1 / dimension))
            cores[row] = np.ldexp(np.rint(fraction * 2**32), exponent - 32)
    mutual = np.maximum(distances, np.maximum.outer(cores, cores))
    for label in np.unique(labels[labels >= 0]):
        rows = np.flatnonzero(labels == label)
        edges = sorted(
            (mutual[one, other], one, other) for one in rows for other in rows if one < other
        )
        sets = DisjointSet(rows)
        edges = [edge for edge in edges if sets.merge(*edge[1:])]
        ends = [end for edge in edges for end in edge[1:]]
        inner[label] = [row for row in rows if ends.count(row) > 1] or [rows[0]]
        sparseness[label] = max(
            [each for each in edges if {*each[1:]} <= {*inner[label]}] or edges
        )[0]
    scores = []
    for label, rows in inner.items():
        apart = min(mutual[np.ix_(rows, inner[other])].min() for other in inner if other != label)
        scores.append((apart - sparseness[label]) / (max(apart, sparseness[label]) or 1))
    return np.array(scores)


def blobs(rows, columns=2, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(-1, 3, rows)
    return rng.normal(size=(rows, columns)) + 4 * labels[:, None], labels


@pytest.mark.parametrize("shape", samples.SHAPES)
@pytest.mark.parametrize("metric", ["euclidean", "canberra"])
@pytest.mark.parametrize("seed", range(3))
def test_it_equals_the_definition(shape, metric, seed):
    rng = np.random.default_rng(seed)
    X = samples.points(shape, rng, 120, 1 + seed).astype(float)
    labels = np.argsort(np.argsort(X[:, 0] + rng.normal(0, 0.1, 120))) // (60, 24, 3)[seed]
    labels[labels == 4] = -1

    found = validity(X, labels, metric=metric)

    expected = naive_validity(cdist(X, X, metric), labels, X.shape[1])
    assert_allclose(found.clusters, expected, atol=1e-8)
    assert found.score == pytest.approx(
        np.bincount(labels + 1)[1 + found.labels] @ expected / 120, abs=1e-8
    )


@pytest.mark.parametrize("columns", [2, 3, 5, 20])
def test_it_equals_the_hdbscan_package(columns):
    X, labels = blobs(600, columns)

    found = validity(X, labels)

    score, scores = validity_index(X, labels, per_cluster_scores=True)
    assert_allclose([float(found), *found.clusters], [score, *scores], atol=1e-6)


@pytest.mark.parametrize(
    ("metric", "params"),
    [("cosine", {}), ("earth", {}), ("sqeuclidean", {}), ("euclidean", {"box": 11})],
)
def test_trees_agree_with_all_pairs(metric, params, monkeypatch):
    X, labels = blobs(400)
    options = {"metric": metric, "metric_params": params}
    found = validity(X, labels, **options)
    monkeypatch.setattr(trees, "_MOST_COLUMNS", 0)

    assert_allclose(found.clusters, validity(X, labels, **options).clusters, atol=1e-7)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_taking_far_rows_in_groups_changes_little(metric, monkeypatch):
    X, labels = blobs(8000)
    exact = validity(X, labels, metric=metric)
    monkeypatch.setattr(trees, "EXACT_PAIRS", 0)

    grouped = validity(X, labels, metric=metric, n_jobs=1)

    assert grouped.score != exact.score
    assert_allclose(grouped.clusters, exact.clusters, atol=0.01)
    assert_array_equal(validity(X, labels, metric=metric, n_jobs=3).clusters, grouped.clusters)


def test_any_input_and_any_labels_give_the_same():
    X, labels = blobs(200)
    expected = validity(X, labels).clusters

    for found in (
        validity(cdist(X, X), labels, metric="precomputed", dimension=2),
        validity(sparse.csr_array(X), labels.astype(float)),
        validity(X * 1e-150, np.where(labels < 0, -3, 10 * labels)),
        validity(X, np.array(["a", "b", "c", None])[labels]),
    ):
        assert_allclose(found.clusters, expected, atol=1e-8)


@pytest.mark.parametrize("columns", [2, 256])
def test_small_clusters_that_share_some_rows_are_separated_by_a_search(columns, monkeypatch):
    rng = np.random.default_rng(columns)
    labels = rng.integers(20, size=300)
    X = rng.normal(size=(20, columns))[labels] + rng.normal(size=(300, columns))
    X[:8] = X[8:16]
    whole_rows = []
    for kind in TreeSearch, TileSearch:
        monkeypatch.setattr(
            kind,
            "edges_from",
            lambda *call, own=kind.edges_from: whole_rows.append(1) or own(*call),
        )

    found = validity(X / columns**0.5, labels)

    expected = naive_validity(cdist(X, X) / columns**0.5, labels, columns)
    assert_allclose(found.clusters, expected, atol=1e-8)
    assert 0 < len(whole_rows) <= 8


def test_many_columns_do_not_overflow():
    X, labels = blobs(100, 2000)

    assert 0.6 < validity(X, labels).clusters.min() < 0.7


def test_weights_count_in_the_cores_and_in_the_mean():
    X, labels = np.array([[0.0], [1], [10], [12], [50]]), np.array([0, 0, 1, 1, -1])
    weights = np.array([3, 3, 2, 2, 4])

    found = validity(X, labels, sample_weight=weights)

    copies = validity(X.repeat(weights, axis=0), labels.repeat(weights))
    assert_allclose([found.score, *found.sparseness], [copies.score, *copies.sparseness])


def test_a_cluster_of_one_row_is_noise():
    X, labels = blobs(100)
    row = np.flatnonzero(labels < 0)[0]

    found = validity(X, np.where(np.arange(100) == row, 3, labels))

    assert found.clusters[3] == 0 and found.score == pytest.approx(validity(X, labels).score)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 0, 0, 0], {}, "at least 2 clusters"),
        ([-1, -1, -1, -1], {}, "at least 2 clusters"),
        ([0, 1], {}, "4 rows"),
        ([0, 0, 0.5, 0.5], {}, "whole numbers"),
        ([0, 0, 1, 1], {"metric": "precomputed"}, "dimension"),
    ],
)
def test_what_has_no_index_is_refused(labels, options, message):
    with pytest.raises(ValueError, match=message):
        validity(1 - np.eye(4), labels, **options)
