import sys

import dask.array as da
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import naive
import samples
import valleys
from valleys.search.approximate import bridges, search


def topics(rows=2000, count=12, spread=0.4, columns=260):
    """Clusters that no neighbours join, in too many columns for the tree."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(count, columns))[rng.integers(count, size=rows)]
    return (centres + spread * rng.normal(size=centres.shape)).astype(np.float32)


def assert_edges_are_true(ordering, points, metric="euclidean"):
    rows = np.flatnonzero(ordering.predecessor >= 0)
    sources = ordering.predecessor[rows]
    lengths = [
        cdist(points[[one]], points[[other]], metric)[0, 0]
        for one, other in zip(rows, sources, strict=True)
    ]
    costs = np.maximum(lengths, ordering.core_distances[sources])
    np.testing.assert_allclose(ordering.reachability[rows], costs, rtol=1e-12, atol=1e-15)


@pytest.fixture
def poor_index(monkeypatch):
    """Most of the candidates are replaced by random sites."""
    find = search.find_candidates

    def spoiled(*arguments):
        found, rng = find(*arguments), np.random.default_rng(0)
        is_lost = rng.random(found.sites.shape) < 0.6
        found.sites[is_lost] = rng.integers(len(found.sites), size=is_lost.sum())
        return found

    monkeypatch.setattr(search, "find_candidates", spoiled)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_labels_are_close_to_the_exact_ones(metric):
    exact, rough = (
        valleys.cluster(topics(), metric=metric, approximate=on) for on in (False, True)
    )
    assert exact.ordering.recall is None
    assert 0.97 < rough.ordering.recall <= 1
    assert "approximate" in repr(rough.ordering)
    assert adjusted_rand_score(exact.labels, rough.labels) > 0.98
    assert_edges_are_true(rough.ordering, topics(), metric)


def test_a_poor_index_still_gives_true_edges_and_one_walk(poor_index):
    points = topics()
    exact, rough = valleys.optics(points, 10), valleys.optics(points, 10, approximate=True)
    assert rough.recall < 0.9
    assert np.isinf(rough.reachability).sum() == 1
    assert (rough.core_distances >= exact.core_distances).all()
    assert_edges_are_true(rough, points)


def test_the_recall_is_close_to_that_of_all_rows(poor_index):
    # A row has found its one nearest neighbour if its core distance is right.
    exact, rough = valleys.optics(topics(), 2), valleys.optics(topics(), 2, approximate=True)
    share = np.mean(exact.core_distances == rough.core_distances)
    assert share < 0.9
    assert rough.recall == pytest.approx(share, abs=0.07)


@pytest.mark.parametrize("count", [2, 100])
def test_separate_clusters_meet_at_about_their_true_heights(count, monkeypatch):
    monkeypatch.setattr(bridges, "_SAMPLE", 400)
    points = topics(count=count, spread=0.1)
    points[0] = 50  # It lists rows of several clusters, but must not be the way between them.
    exact, rough = (np.sort(valleys.optics(points, approximate=on).plot) for on in (False, True))
    np.testing.assert_allclose(rough[-count - 1 :], exact[-count - 1 :], rtol=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_weights_duplicates_and_a_radius(seed):
    rng = np.random.default_rng(seed)
    points = topics()[rng.integers(2000, size=2500)]
    weights = [samples.weights(rng, 2500), rng.random(2500) < 0.1][seed % 2]
    case = points, 5, [np.inf, 8.4, 0][seed % 3], weights
    exact, rough = valleys.optics(*case), valleys.optics(*case, approximate=True)
    assert np.mean(exact.core_distances == rough.core_distances) > 0.95
    assert_edges_are_true(rough, points)


def test_a_run_can_be_repeated():
    naive.assert_same_ordering(*(valleys.optics(topics(), approximate=True) for _ in range(2)))


def test_outlier_scores_are_close_to_the_exact_ones():
    exact, rough = (valleys.outliers.lof(topics(), approximate=on) for on in (False, True))
    np.testing.assert_allclose(rough, exact, rtol=0.01)


@pytest.mark.parametrize(
    ("name", "options"), [("OPTICS", {}), ("HDBSCAN", {}), ("DBSCAN", {"eps": 9})]
)
def test_estimators(name, options):
    exact, rough = (
        getattr(valleys, name)(approximate=on, **options).fit(topics()) for on in (False, True)
    )
    assert adjusted_rand_score(exact.labels_, rough.labels_) > 0.95


@pytest.mark.parametrize("points", [topics()[:, :2], np.ones((1500, 300)), topics(9)])
def test_where_the_exact_search_is_as_fast_the_recall_is_one(points):
    rough = valleys.optics(points, approximate=True)
    naive.assert_same_ordering(rough, valleys.optics(points))
    assert rough.recall == 1


@pytest.mark.parametrize(
    ("points", "metric"),
    [
        (topics(), "manhattan"),
        (topics(), "canberra"),
        (csr_array(topics()), "cosine"),
        (np.eye(9), "precomputed"),
    ],
)
def test_what_the_index_cannot_hold_is_refused(points, metric):
    with pytest.raises(ValueError, match="approximate search takes dense rows"):
        valleys.optics(points, metric=metric, approximate=True)


@pytest.mark.parametrize(
    ("module", "extra", "points"),
    [("pynndescent", "approximate", np.eye(9)), ("distributed", "dask", da.eye(9))],
)
def test_a_missing_extra_is_named_with_its_command(module, extra, points, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'pip install "valleys\[{extra}\]"'):
        valleys.optics(points, approximate=module == "pynndescent")
