import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import naive
import plots
import valleys
from valleys import extract
from valleys.extraction import margins
from valleys.extraction.predict import Predictor
from valleys.runtime.job import Job
from valleys.space.space import check_space


def blobs(seed, rows=300):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 2)) + np.array([[0, 20], [20, 0], [20, 20]])[np.arange(rows) % 3]


def nearby(ordering, rng):
    points = ordering.points
    return points + rng.integers(-2, 3, points.shape) * np.ptp(points) / 16


def planar_cases(count):
    return (case for case in plots.cases(count) if case.ordering.points.shape[1] == 2)


@pytest.mark.parametrize("name", ["auto", "gradient", "maxima", "stable", "threshold", "xi"])
def test_fitted_rows_keep_their_labels_and_far_points_are_noise_after_pickling(name):
    points = np.vstack([blobs(0), [[500, 500]]])
    options = {"eps": 0.5} if name == "threshold" else {}
    clusters = extract.METHODS[name](valleys.optics(points, 5), **options)

    assert_array_equal(clusters.predict(points), clusters.labels)
    restored = pickle.loads(pickle.dumps(clusters))
    assert_array_equal(restored.predict(points), clusters.labels)
    assert_array_equal(restored.predict([[-300, 0], [1e9, 1e9]]), [-1, -1])


def test_new_points_from_the_same_source_join_their_cluster():
    clusters = extract.stable(valleys.optics(blobs(0), 10))
    assert np.mean(clusters.predict(blobs(1)) == clusters.labels) > 0.97


def test_threshold_takes_the_nearest_core_point_within_eps():
    for ordering, _, rng in planar_cases(200):
        eps = min(rng.choice(ordering.core_distances), ordering.max_eps, 1e30)
        clusters, queries = extract.threshold(ordering, eps), nearby(ordering, rng)
        distances = naive.distances(queries, ordering.points)
        to_core = np.where(ordering.core_distances <= eps, distances, np.inf)
        expected = np.where(to_core.min(axis=1) <= eps, clusters.labels[to_core.argmin(axis=1)], -1)
        is_new = distances.min(axis=1) > 0
        assert_array_equal(clusters.predict(queries)[is_new], expected[is_new])


def test_other_methods_take_the_nearest_row_within_its_clusters_reach():
    for ordering, _, rng in planar_cases(200):
        clusters, queries = extract.stable(ordering), nearby(ordering, rng)
        expected = []
        for distances in naive.distances(queries, ordering.points):
            label = clusters.labels[distances.argmin()]
            rows = np.flatnonzero(clusters.labels == label)
            steps = ordering.reachability[rows[np.isin(ordering.predecessor[rows], rows)]]
            reach = np.append(ordering.core_distances[rows], steps).max()
            expected.append(label if distances.min() <= reach else -1)
        assert_array_equal(clusters.predict(queries), expected)


def test_identical_rows_with_different_labels_give_the_most_common():
    ordering = valleys.optics([[0, 0]] * 5 + [[9, 9]] * 3, 2)
    clusters = extract.ranges(ordering, [(0, 1), (1, 4), (6, 8)])
    assert_array_equal(clusters.predict([[0, 0], [9, 9]]), [1, 2])


@pytest.mark.parametrize(
    "method", [extract.stable, lambda ordering: extract.threshold(ordering, 1)]
)
def test_distances_give_what_points_give(method):
    points, queries = blobs(0, 90), np.vstack([blobs(1, 30), [[99, 99]]])
    expected = method(valleys.optics(points, 5)).predict(queries)
    clusters = method(valleys.optics(cdist(points, points), 5, metric="precomputed"))
    distances = cdist(queries, points)
    assert_array_equal(clusters.predict(distances), expected)
    assert_array_equal(clusters.predict(sparse.csr_array(distances * (distances < 10))), expected)


def test_no_cluster_gives_noise():
    clusters = extract.threshold(valleys.optics(blobs(0), 5), 0)
    assert_array_equal(clusters.predict(blobs(0)[:3]), [-1] * 3)


def test_points_must_match_the_fit():
    frame = pd.DataFrame(blobs(0), columns=["x", "y"])
    clusters = extract.xi(valleys.optics(frame, 5))
    with pytest.raises(ValueError, match="3 columns, but the fit had 2"):
        clusters.predict([[1, 2, 3]])
    with pytest.raises(ValueError, match="but the fit had"):
        clusters.predict(frame[["y", "x"]])
    with pytest.raises(ValueError, match="NaN"):
        clusters.predict([[1, np.nan]])


def test_missing_points_are_named():
    clusters = extract.xi(replace(plots.line(0, 1, 2, min_samples=2), points=None))
    with pytest.raises(ValueError, match="predict needs the points"):
        clusters.predict([[1]])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("seed", range(6))
def test_margins_give_the_label_of_the_nearest_row(seed, metric, monkeypatch):
    monkeypatch.setattr(margins, "_SAMPLE_ROOTS", 1)
    rng = np.random.default_rng(seed)
    # Whole numbers tie, and a few rows lie in the wrong cluster or are noise.
    centres = rng.integers(-6, 7, (4, 8))
    points, queries = rng.choice(centres, (2, 1500)) + rng.integers(-2, 3, (2, 1500, 8))
    labels = naive.distances(points, centres).argmin(axis=1)
    labels[rng.integers(len(points), size=30)] = -1
    labels[rng.integers(len(points), size=seed % 2)] = 0
    weights, reach = rng.integers(2, size=len(points)) * 1.0, rng.uniform(3, 5, 4)
    space = check_space(points, metric, None, weights)
    queries = np.vstack([queries, points[:99], rng.integers(-8, 9, (500, 8))])

    settled = margins.Margins(space, labels).settle(space.outside(queries), reach, Job(1))
    found = Predictor(space, labels, reach).predict(queries)
    monkeypatch.setattr(margins.Margins, "suit", lambda *_: False)
    expected = Predictor(space, labels, reach).predict(queries)

    assert (settled >= 0).any()
    assert_array_equal(settled[settled >= 0], expected[settled >= 0])
    assert_array_equal(found, expected)
