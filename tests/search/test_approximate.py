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
from valleys.runtime.job import Job
from valleys.search.approximate import bridges, candidates, search
from valleys.space.space import check_space


@pytest.fixture(autouse=True)
def cells_for_few_rows(monkeypatch):
    monkeypatch.setattr(candidates, "_FEW_ROWS", 500)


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

    def spoiled(space, rows, *arguments):
        found, rng = find(space, rows, *arguments), np.random.default_rng(0)
        is_lost = rng.random(found.sites.shape) < 0.6
        found.sites[is_lost] = rng.integers(len(found.sites), size=is_lost.sum())
        points = space.points[rows].astype(float)
        found.distances[:] = np.take_along_axis(cdist(points, points), found.sites, 1)
        return found

    monkeypatch.setattr(search, "find_candidates", spoiled)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_labels_are_close_to_the_exact_ones(metric):
    exact, rough = (
        valleys.cluster(topics(), metric=metric, approximate=on, layout=False)
        for on in (False, True)
    )
    assert exact.ordering.recall is None
    assert 0.94 < rough.ordering.recall <= 1  # What the index aims for.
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


def test_threads_change_nothing():
    runs = (valleys.optics(topics(), approximate=True, n_jobs=threads) for threads in (1, 3))
    naive.assert_same_ordering(*runs)


def test_outlier_scores_are_close_to_the_exact_ones():
    exact, rough = (valleys.outliers.lof(topics(), approximate=on) for on in (False, True))
    errors = np.abs(rough / exact - 1)
    # A rare row misses several of its neighbours, in cells that were not searched.
    assert np.quantile(errors, 0.999) < 0.01 and errors.max() < 0.02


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


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r'pip install "valleys\[dask\]"'):
        valleys.optics(da.eye(9))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("rows", [5, 33, 700])
def test_searching_all_cells_finds_the_true_neighbours(rows, metric):
    points = topics(rows, spread=1, columns=37)
    space, effort = check_space(points, metric), candidates.Effort(2, np.inf)
    found = candidates.find_candidates(space, np.arange(rows), 6, effort, Job(2))
    apart = cdist(points, points, metric.replace("manhattan", "cityblock"))
    apart = np.c_[apart + np.diag([np.inf] * rows), np.full((rows, 2), np.inf)]
    # The order of the bounds may swap the last neighbour for one that almost ties with it.
    np.testing.assert_allclose(found.distances, np.sort(apart)[:, :6], rtol=2e-3)
    np.testing.assert_allclose(found.distances, np.take_along_axis(apart, found.sites, 1))


@pytest.mark.parametrize("recall", [0.6, 0.9])
def test_as_many_cells_are_searched_as_the_recall_needs(recall):
    points = topics(spread=3, columns=40)
    effort = candidates.Effort(recall, np.inf)
    found = candidates.find_candidates(check_space(points), np.arange(2000), 10, effort, Job(2))
    true = cdist(points, points).argsort()[:, 1:11]
    share = (found.sites[:, :, None] == true[:, None]).any(axis=2).mean()
    assert share == pytest.approx(recall, abs=0.05)
    assert found.recall == pytest.approx(share, abs=0.03)


def test_workers_find_what_one_machine_does():
    from distributed import Client

    points = topics(spread=1.5)[np.random.default_rng(0).integers(2000, size=2400)]
    local = valleys.optics(points, approximate=True)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(processes=False, **options):
        chunked = da.from_array(points, chunks=(700, -1))
        remote, clusters = valleys.optics(chunked, approximate=True), valleys.cluster(chunked)
        np.testing.assert_array_equal(clusters.predict(points[:50]), clusters.labels[:50])
    np.testing.assert_array_equal(remote.core_distances, local.core_distances)
    assert np.isinf(remote.reachability).sum() == 1
    assert_edges_are_true(remote, points)
    np.testing.assert_array_equal(clusters.ordering.points, valleys.layout(points, 8))


def test_near_copies_keep_their_recall():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(5000, 8)) @ rng.normal(size=(8, 64)) + rng.normal(size=(5000, 64))
    points[::8] = points[0] + 0.01 * points[::8]
    assert valleys.optics(points, 10, approximate=True).recall > 0.93
